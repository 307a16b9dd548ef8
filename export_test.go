package tablestore

// Scribbler wipes what is freed, so that a use after release shows.
type Scribbler = scribbler
