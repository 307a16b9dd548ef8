package logstore

import "fmt"

const (
	objectMagic       = "TSO"
	objectSuffix      = ".rec"
	objectHeaderBytes = 40
)

type objectKind uint16

const (
	kindRecord  objectKind = iota // an Append
	kindFence                     // an owner arrives
	kindRelease                   // an owner leaves
)

// object is what fills one slot of an objectLog.
type object struct {
	kind objectKind
	slot int64
	// offset is the end of the log before this object: one more than the slot of
	// the last record. It chains the records across the fences between them.
	offset  int64
	session uint64 // random, so that no two owners ever write the same bytes
	owner   string
	data    []byte
}

func objectName(slot int64) string { return numbered(slot, objectSuffix) }

// end is the end of the log after this object.
func (o *object) end() int64 {
	if o.kind == kindRecord {
		return o.slot + 1
	}
	return o.offset
}

// isFence tells a fence from a listing: only its size is no multiple of 8.
func isFence(size int64) bool { return size%8 != 0 }

func (o *object) encode() []byte {
	p := make([]byte, preambleBytes, objectHeaderBytes+align(len(o.owner))+align(len(o.data))+1)
	p = le.AppendUint64(p, uint64(o.slot))
	p = le.AppendUint64(p, uint64(o.offset))
	p = le.AppendUint64(p, o.session)
	p = le.AppendUint16(p, uint16(o.kind))
	p = le.AppendUint16(p, uint16(len(o.owner)))
	p = le.AppendUint32(p, uint32(len(o.data)))
	p = pad(append(p, o.owner...))
	p = pad(append(p, o.data...))
	if o.kind == kindFence {
		p = append(p, 0)
	}
	return seal(p, objectMagic)
}

func decodeObject(p []byte, slot int64, path string) (*object, error) {
	if err := unseal(p, objectMagic, objectHeaderBytes); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	o := &object{
		slot:    int64(le.Uint64(p[8:])),
		offset:  int64(le.Uint64(p[16:])),
		session: le.Uint64(p[24:]),
		kind:    objectKind(le.Uint16(p[32:])),
	}
	ownerBytes, dataBytes := int(le.Uint16(p[34:])), int64(le.Uint32(p[36:]))
	dataAt := int64(objectHeaderBytes + align(ownerBytes))
	if o.slot != slot {
		return nil, corrupt(path, "it holds the object for slot %d", o.slot)
	}
	if o.kind > kindRelease || o.offset < 0 || o.offset > slot || dataAt+dataBytes > int64(len(p)) {
		return nil, corrupt(path, "its header is invalid")
	}
	o.owner, o.data = string(p[objectHeaderBytes:][:ownerBytes]), p[dataAt:dataAt+dataBytes]
	return o, nil
}
