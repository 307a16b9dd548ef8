package filter

// And returns the condition that holds where both do.
func And(a, b *Expr) *Expr { return &Expr{form: formAnd, children: []*Expr{a, b}} }
