package logstore

// SetSegmentBytes makes a log of segments roll early.
func SetSegmentBytes(l Log, n int64) { l.(*segmentLog).segmentBytes = n }

// WithVersion returns a frame as a later format would have sealed it.
func WithVersion(frame []byte, version byte) []byte {
	frame[3] = version
	le.PutUint32(frame[4:], preambleChecksum(frame))
	return frame
}
