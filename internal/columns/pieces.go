package columns

import "iter"

// Pieces cuts refs, which may repeat, into ranges that each hold one row or at
// most limit bytes of strings and list elements.
func (g *Gatherer) Pieces(refs []Ref, limit int64) iter.Seq2[int, int] {
	var varying []kernel
	for _, c := range g.columns {
		if c.totalWeight() > 0 {
			varying = append(varying, c.values)
		}
	}
	return func(yield func(from, to int) bool) {
		from, total := 0, int64(0)
		for i, r := range refs {
			if r.Batch < 0 {
				continue
			}
			var weight int64
			for _, values := range varying {
				weight += values.weight(span{r.Batch, r.Row, 1})
			}
			if total += weight; total > limit && i > from {
				if !yield(from, i) {
					return
				}
				from, total = i, weight
			}
		}
		if from < len(refs) {
			yield(from, len(refs))
		}
	}
}
