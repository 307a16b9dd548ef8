package kafka

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
)

func TestMessageCountsOnlyInItsSlot(t *testing.T) {
	want := &message{slot: 7, start: 5, session: 9, owner: "a", size: 10, at: 6, data: []byte("data")}
	p := want.encode()
	if got, err := decode(7, p); err != nil || !reflect.DeepEqual(got, want) || got.end() != 8 {
		t.Fatalf("got %+v, %v", got, err)
	}
	if got, err := decode(8, p); got != nil || err != nil {
		t.Fatalf("a late message gave %+v, %v", got, err)
	}
	if _, err := decode(6, p); !errors.Is(err, errs.Corrupt) {
		t.Fatalf("an early message gave %v", err)
	}
	for i := len(magic); i < len(p); i++ {
		_, cut := decode(7, p[:i])
		p[i] ^= 0x40
		if _, flipped := decode(7, p); !errors.Is(flipped, errs.Corrupt) || !errors.Is(cut, errs.Corrupt) {
			t.Fatalf("at byte %d, damage gave %v and a cut gave %v", i, flipped, cut)
		}
		p[i] ^= 0x40
	}
	p[3]++
	le.PutUint32(p[4:], checksum(p))
	if _, err := decode(7, p); !errors.Is(err, errors.ErrUnsupported) {
		t.Fatalf("a newer version gave %v", err)
	}
}

func TestReaderNoticesWhatIsMissing(t *testing.T) {
	for _, m := range []*message{{slot: 9, start: 8}, {slot: 9, start: 5, size: 4, at: 2}} {
		if err := (&reader{end: 5}).assemble(m); !errors.Is(err, errs.Corrupt) {
			t.Errorf("%+v gave %v", m, err)
		}
	}
}

func TestReplicatedTopicNeedsTwoInSync(t *testing.T) {
	settings := map[string]string{"min.insync.replicas": "1", "max.message.bytes": "1048588"}
	if _, err := checkSettings("t", settings, 1); err != nil {
		t.Fatal(err)
	}
	if _, err := checkSettings("t", settings, 3); err == nil || !strings.HasSuffix(err.Error(), "min.insync.replicas=2") {
		t.Fatalf("got %v", err)
	}
}

func TestPrefixLeavesRoomForTheTablesID(t *testing.T) {
	_, err := open(t.Context(), "kafka://127.0.0.1:1/"+strings.Repeat("x", 213), strings.Repeat("0", 36))
	if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), "212 bytes") {
		t.Errorf("got %v", err)
	}
}
