package stream

import (
	"errors"
	"io"
)

// Survey is Each on all cores, for evidence that can be added up. Each chunk is
// parsed into a new E, and those are merged into total in input order. A chunk
// that has a bad record, or that merge refuses, is parsed again into total
// itself, so seeing a record twice must change nothing.
func Survey[E any](s *Source, split Split, total *E, parser func(*E) Parse, merge func(total, part *E) bool) error {
	type job struct {
		chunk Chunk
		part  *E
		good  chan int // how many records are, or -1 if one is bad
	}
	var busy []job
	defer func() {
		for _, j := range busy {
			<-j.good
		}
	}()
	all := pass{source: s, parse: parser(total)}
	for end := error(nil); ; {
		for end == nil && len(busy) < window() {
			var chunk Chunk
			if chunk, end = s.Next(split); end == nil {
				j := job{chunk, new(E), make(chan int, 1)}
				busy = append(busy, j)
				parse := parser(j.part)
				go func() { j.good <- countGood(j.chunk.Data, parse) }()
			}
		}
		if len(busy) == 0 {
			return all.result(end)
		}
		j := busy[0]
		busy = busy[1:]
		if good := <-j.good; good >= 0 && merge(total, j.part) {
			all.good = all.good || good > 0
		} else if err := all.take(j.chunk); err != nil {
			return err
		}
		s.recycle(j.chunk)
	}
}

func countGood(data []byte, parse Parse) (good int) {
	for at := 0; at < len(data); {
		start, end, err := parse(data, at)
		if err != nil {
			return -1
		}
		if at = end; start < end {
			good++
		}
	}
	return good
}

// Each parses every record in turn on the caller's goroutine. It passes over
// bad ones, unless all are bad: then it returns the first error.
func (s *Source) Each(split Split, parse Parse) error {
	all := pass{source: s, parse: parse}
	for {
		chunk, err := s.Next(split)
		if err != nil {
			return all.result(err)
		}
		if err := all.take(chunk); err != nil {
			return err
		}
		s.recycle(chunk)
	}
}

// pass remembers whether any record was good, and the first that was not.
type pass struct {
	source *Source
	parse  Parse
	good   bool
	first  error
}

// take fails only if the input cannot be read any further.
func (p *pass) take(chunk Chunk) error {
	for at := 0; at < len(chunk.Data); {
		start, end, err := p.parse(chunk.Data, at)
		at, p.good = end, p.good || err == nil && start < end
		if err == nil || p.first != nil && !isFatal(err) {
			continue
		}
		line := chunk.Line + p.source.lines(chunk.Data[:start])
		if p.first = p.source.locate(err, line, chunk.Data[start:end]); isFatal(err) {
			return p.first
		}
	}
	return nil
}

func (p *pass) result(end error) error {
	switch {
	case !errors.Is(end, io.EOF):
		return end
	case p.good:
		return nil
	}
	return p.first
}
