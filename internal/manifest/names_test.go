package manifest

import (
	"errors"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/testutil"
)

func TestStoredNamesStayInTheirDirectory(t *testing.T) {
	for _, name := range append([]string{"../schema/schema-0"}, testutil.EscapingNames[1:]...) {
		for _, edit := range []func(*snapshotJSON){
			func(j *snapshotJSON) { j.BaseList = name },
			func(j *snapshotJSON) { j.DeltaList = name },
			func(j *snapshotJSON) { j.IndexManifest = name },
		} {
			tbl := newTable(blob.Mem())
			tbl.putForeign(edit)
			if _, err := tbl.reopen(); !errors.Is(err, errs.Corrupt) {
				t.Errorf("a snapshot that names %q gave %v", name, err)
			}
		}
		l := newLayout(newTable(blob.Mem()).sch)
		_, err := l.file(&place{}, 0, 1, &fileView{name: []byte(name)})
		wantError(t, err, errs.Corrupt, "impossible name")
		if path, err := l.indexPath(&indexRecord{Name: name}); err == nil {
			t.Errorf("an index is at %q", path)
		}
	}
}
