package blob

import cloud "gocloud.dev/blob"

// Tuning is what a package that links a driver's SDK can do for one bucket.
type Tuning struct {
	// ExactKeys says that the driver's key escaping has been switched off.
	ExactKeys bool
	// OneRequest is a WriterOptions.BeforeWrite that keeps a write from going in
	// parts. Some servers honour a condition only on a whole object.
	OneRequest func(as func(any) bool) error
}

// Repeated marks the failure of a request that an SDK sent more than once.
type Repeated struct{ Err error }

func (r Repeated) Error() string { return r.Err.Error() }
func (r Repeated) Unwrap() error { return r.Err }

var tuners = map[string]func(*cloud.Bucket) Tuning{
	"mem": func(*cloud.Bucket) Tuning { return Tuning{ExactKeys: true} },
}

// RegisterTuner installs the function that adjusts each new bucket of a scheme. Call it from init.
func RegisterTuner(scheme string, tuner func(*cloud.Bucket) Tuning) { tuners[scheme] = tuner }

func tune(b *cloud.Bucket, scheme string) Tuning {
	if tuner := tuners[scheme]; tuner != nil {
		return tuner(b)
	}
	return Tuning{}
}
