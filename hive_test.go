package tablestore_test

import (
	"errors"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func TestHiveRefusesALocationThatIsNotUTF8(t *testing.T) {
	f := newFixture(t, "id INT", keyedByID(nil))
	if ddl, err := admin.HiveDDL(f.table, admin.HiveOptions{Location: "file:///caf\xe9"}); !errors.Is(err, tablestore.ErrInvalid) {
		t.Errorf("got %q and error %v, want ErrInvalid", ddl, err)
	}
	must(admin.HiveDDL(f.table, admin.HiveOptions{Location: "file:///café"}))
}
