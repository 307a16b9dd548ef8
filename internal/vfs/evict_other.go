//go:build !linux

package vfs

func (osFile) Evict(int64, int64) {}
