package tablestore_test

import (
	"errors"
	"testing"

	"github.com/tablestore/tablestore"
)

func TestHiveRefusesALocationThatIsNotUTF8(t *testing.T) {
	f := newFixture(t, "id INT", keyedByID(nil))
	if ddl, err := f.table.HiveDDL(tablestore.HiveOptions{Location: "file:///caf\xe9"}); !errors.Is(err, tablestore.ErrInvalid) {
		t.Errorf("got %q and error %v, want ErrInvalid", ddl, err)
	}
	must(f.table.HiveDDL(tablestore.HiveOptions{Location: "file:///café"}))
}
