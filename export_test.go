package tarn

import "weak"

// Held returns a function that reports whether anything still refers to the snapshot's state.
func (s *Snapshot) Held() func() bool {
	state := weak.Make(s.log)
	return func() bool { return state.Value() != nil }
}
