package tablestore

// option hides the engine's types, which may change, from those of the API.
type option[C any] func(*C)

//nolint:unused // the linter misses a generic type's use through an interface
func (o option[C]) apply(config *C) { o(config) }

func configure[C any, O interface{ apply(*C) }](options []O) (config C) {
	for _, o := range options {
		o.apply(&config)
	}
	return config
}
