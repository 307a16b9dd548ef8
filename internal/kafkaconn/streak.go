package kafkaconn

import "time"

// Streak times a condition that is looked at now and then, such as a broker's
// denial that a topic exists. The zero value has not seen it.
type Streak struct{ since time.Time }

// Exceeds notes whether the condition holds, and reports that it has at every
// look for longer than limit.
func (s *Streak) Exceeds(holds bool, limit time.Duration) bool {
	switch {
	case !holds:
		s.since = time.Time{}
	case s.since.IsZero():
		s.since = time.Now()
	}
	return holds && time.Since(s.since) > limit
}
