package admin

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/errs"
)

// HiveOptions configures [HiveDDL].
type HiveOptions struct {
	// Name is "name" or "database.name" in Hive; by default the table's own.
	Name string
	// Location is the URI by which Hive reaches the table's directory; by
	// default its place in the warehouse, with s3:// spelled s3a://.
	Location string
}

var (
	hiveName = regexp.MustCompile(`^(?:(\w{1,128})\.)?(\w{1,128})$`)
	// Hadoop splits, escapes or expands these in a job's input path. The
	// handler then takes the path for another table's, and returns no rows.
	// U+FFFD also matches invalid UTF-8, which Java would replace.
	hiveMisreads = regexp.MustCompile(`[,\\\p{Cc}\x{FFFD}]|\$\{`)
	// In octal, since Hive's shells look for quotes and semicolons before its parser does.
	hiveEscapes = strings.NewReplacer(`'`, `\047`, `"`, `\042`, `;`, `\073`)
)

// HiveDDL returns the statements that register the table in Hive through
// Paimon's storage handler. The table is external, so dropping it in Hive
// deletes no file. A name or location that Hive cannot take is ErrInvalid.
func HiveDDL(t *tablestore.Table, options HiveOptions) (string, error) {
	name := cmp.Or(options.Name, t.Name())
	parts := hiveName.FindStringSubmatch(name)
	if parts == nil {
		return "", errs.Newf(errs.Invalid, "Hive does not take the name %.250q: give it a name or database.name of up to 128 ASCII letters, digits and _", name)
	}
	location := cmp.Or(options.Location, hadoopURI(bridge.Table(t).Dir.Path("")))
	if location == "" {
		return "", errs.Newf(errs.Invalid, "Hive has no file system for %s: give the location by which it reaches the table", bridge.Table(t).Dir.Path(""))
	}
	if found := hiveMisreads.FindString(location); found != "" {
		return "", errs.Newf(errs.Invalid, "Hive cannot read from a location with %q in it: %.500q", found, location)
	}
	var ddl strings.Builder
	database := cmp.Or(parts[1], "default")
	if database != "default" {
		fmt.Fprintf(&ddl, "CREATE DATABASE IF NOT EXISTS `%s`;\n", database)
	}
	fmt.Fprintf(&ddl, "CREATE EXTERNAL TABLE `%s`.`%s`\nSTORED BY 'org.apache.paimon.hive.PaimonStorageHandler'\nLOCATION '%s';\n",
		database, parts[2], hiveEscapes.Replace(location))
	return ddl.String(), nil
}

// hadoopURI returns Hadoop's spelling of a store's path, or "" if that does not follow from it.
func hadoopURI(path string) string {
	switch scheme, rest, isURL := strings.Cut(path, "://"); {
	case !isURL:
		return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	case scheme == "s3":
		return "s3a://" + rest
	case scheme == "gs":
		return path
	}
	return ""
}
