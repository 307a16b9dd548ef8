package catalog

import (
	"regexp"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

const databaseSuffix, defaultDatabase = ".db", "default"

// A name is one directory level, and leaves Paimon's "$" (system tables) alone.
var validName = regexp.MustCompile(`^[\pL\pN_]([\pL\pM\pN_ -]*[\pL\pM\pN_-])?$`)

type name struct{ database, table string }

func parseName(text string) (name, error) {
	n := name{defaultDatabase, text}
	if database, table, qualified := strings.Cut(text, "."); qualified {
		n = name{database, table}
	}
	for _, part := range []string{n.database, n.table} {
		if !validPart(part) {
			return n, errs.Newf(errs.Invalid, "%.250q is not a table name: use name or database.name, each of up to %d bytes of letters, digits, _, - and spaces", text, limits.NameBytes)
		}
	}
	return n, nil
}

func validPart(part string) bool { return len(part) <= limits.NameBytes && validName.MatchString(part) }

func (n name) String() string { return n.database + "." + n.table }

func (n name) dir() string { return n.database + databaseSuffix + "/" + n.table }
