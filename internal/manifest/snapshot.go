package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tablestore/tablestore/internal/errs"
)

// The kinds of snapshot that Commit writes. Other engines also write ANALYZE.
const (
	Append    = "APPEND"
	Compact   = "COMPACT"
	Overwrite = "OVERWRITE"
)

// Our snapshot properties.
const (
	propertyPrefix    = "tablestore."
	propertyFormat    = propertyPrefix + "format-version"
	propertyOffset    = propertyPrefix + "log-offset"
	propertySources   = propertyPrefix + "sources"
	propertyOperation = propertyPrefix + "operation"
	propertyParent    = propertyPrefix + "parent"   // the parent's fingerprint
	propertySnapshot  = propertyPrefix + "snapshot" // the id and fingerprint that the map was written for
	propertyChecksum  = propertyPrefix + "checksum" // of the other properties

	formatVersion = 1
	paimonVersion = 3
	writerName    = "tablestore"
)

// Snapshot describes one commit. It is immutable.
type Snapshot struct {
	ID, SchemaID         int64
	Kind                 string // APPEND, COMPACT, OVERWRITE or ANALYZE
	Operation            string // as given to Commit; empty if another engine committed
	User                 string
	Time                 time.Time
	TotalRows, DeltaRows int64 // stored rows, before merging
	// LogOffset is where the part of the log begins that the files do not hold.
	// Like Sources, it passes unchanged through other engines' commits. It is -1
	// only in a tag that has outlived the snapshot which it would inherit from.
	LogOffset int64
	Sources   map[string]string

	stored snapshotJSON
	data   []byte
	own    bool  // we committed it
	copied bool  // another engine committed it, with a copy of our properties
	origin int64 // our snapshot that LogOffset comes from; 0 if there is none
}

type snapshotJSON struct {
	Version       int               `json:"version"`
	UUID          string            `json:"uuid,omitempty"`
	ID            int64             `json:"id"`
	SchemaID      int64             `json:"schemaId"`
	BaseList      string            `json:"baseManifestList"`
	BaseListSize  int64             `json:"baseManifestListSize,omitempty"`
	DeltaList     string            `json:"deltaManifestList"`
	DeltaListSize int64             `json:"deltaManifestListSize,omitempty"`
	ChangelogList string            `json:"changelogManifestList,omitempty"`
	IndexManifest string            `json:"indexManifest,omitempty"`
	User          string            `json:"commitUser"`
	Identifier    int64             `json:"commitIdentifier"`
	Kind          string            `json:"commitKind"`
	TimeMillis    int64             `json:"timeMillis"`
	TotalRows     int64             `json:"totalRecordCount"`
	DeltaRows     int64             `json:"deltaRecordCount"`
	Watermark     *int64            `json:"watermark,omitempty"`
	Statistics    string            `json:"statistics,omitempty"`
	Properties    map[string]string `json:"properties,omitempty"`
	NextRowID     *int64            `json:"nextRowId,omitempty"`
	Writer        string            `json:"writerVersion,omitempty"`
}

func checksum(parts ...any) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Appendln(nil, parts...)))
}

// fingerprint covers the values that matter rather than the text, which other
// engines rewrite when they make a tag.
func (j *snapshotJSON) fingerprint() string {
	return checksum(j.SchemaID, j.BaseList, j.DeltaList, j.IndexManifest, j.User, j.Kind, j.TimeMillis, j.TotalRows, j.DeltaRows)
}

func propertiesChecksum(properties map[string]string) string {
	var parts []any
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if strings.HasPrefix(key, propertyPrefix) && key != propertyChecksum {
			parts = append(parts, key, strconv.Quote(properties[key]))
		}
	}
	return checksum(parts...)
}

// seal adds our properties to an otherwise complete snapshot and encodes it.
func (j *snapshotJSON) seal(parent *Snapshot, c *Change) ([]byte, error) {
	j.Properties = map[string]string{
		propertyFormat:    strconv.Itoa(formatVersion),
		propertyOffset:    strconv.FormatInt(c.LogOffset, 10),
		propertyOperation: c.Operation,
		propertyParent:    parent.stored.fingerprint(),
		propertySnapshot:  fmt.Sprintf("%d,%s", j.ID, j.fingerprint()),
	}
	if len(c.Sources) > 0 {
		sources, err := json.Marshal(c.Sources)
		if err != nil {
			return nil, err
		}
		j.Properties[propertySources] = string(sources)
	}
	j.Properties[propertyChecksum] = propertiesChecksum(j.Properties)
	return marshalSealed(j)
}

func parseSnapshot(data []byte) (*Snapshot, error) {
	var j snapshotJSON
	if err := unmarshalShared(data, &j); err != nil {
		return nil, err
	}
	if j.Version > paimonVersion {
		return nil, errs.Newer("Paimon's snapshot version", j.Version, paimonVersion)
	}
	if j.ID < 1 || j.SchemaID < 0 || j.Kind == "" || !isBaseName(j.BaseList) || !isBaseName(j.DeltaList) {
		return nil, errors.New("it lacks an id, a kind or a manifest list")
	}
	snap := &Snapshot{
		ID: j.ID, SchemaID: j.SchemaID, Kind: j.Kind, User: j.User, Time: time.UnixMilli(j.TimeMillis).UTC(),
		TotalRows: j.TotalRows, DeltaRows: j.DeltaRows, stored: j, data: data,
	}
	for key := range j.Properties {
		if strings.HasPrefix(key, propertyPrefix) {
			return snap, snap.parseProperties()
		}
	}
	return snap, nil
}

func (snap *Snapshot) parseProperties() (err error) {
	properties := snap.stored.Properties
	if properties[propertyChecksum] != propertiesChecksum(properties) {
		err = fmt.Errorf("%w: its properties do not match their checksum", errs.Corrupt)
	}
	if version, _ := strconv.Atoi(properties[propertyFormat]); version > formatVersion {
		return errors.Join(errs.Newer(propertyFormat, version, formatVersion), err)
	}
	if err != nil {
		return err
	}
	// A copy differs from the original in both id and content; damage changes one.
	id, fingerprint, _ := strings.Cut(properties[propertySnapshot], ",")
	snap.own = id == strconv.FormatInt(snap.ID, 10)
	if snap.own != (fingerprint == snap.stored.fingerprint()) {
		return errors.New("its content does not match its checksum")
	}
	if snap.copied = !snap.own; snap.own {
		snap.Operation, snap.origin = properties[propertyOperation], snap.ID
	}
	if snap.LogOffset, err = strconv.ParseInt(properties[propertyOffset], 10, 64); err != nil {
		return err
	}
	if sources, ok := properties[propertySources]; ok {
		return json.Unmarshal([]byte(sources), &snap.Sources)
	}
	return nil
}

// follows reports whether snap is known to have been committed on top of parent.
func (snap *Snapshot) follows(parent *Snapshot) bool {
	return snap.own && snap.stored.Properties[propertyParent] == parent.stored.fingerprint()
}

func snapshotPath(id int64) string { return "snapshot/snapshot-" + strconv.FormatInt(id, 10) }

// readSnapshot fails with fs.ErrNotExist if the snapshot is absent. It does
// not look for the log offset of a foreign one.
func (s *Store) readSnapshot(ctx context.Context, id int64) (*Snapshot, error) {
	data, err := s.dir.Get(ctx, snapshotPath(id))
	if err != nil {
		return nil, err
	}
	snap, err := parseSnapshot(data)
	switch {
	case err != nil:
	case snap.ID != id:
		err = fmt.Errorf("it holds snapshot %d", snap.ID)
	case snap.stored.Writer == writerName && !snap.own && !snap.copied:
		err = errors.New("it has lost its properties")
	default:
		if err := s.secureSnapshot(ctx, id); err != nil {
			return nil, err
		}
		return snap, nil
	}
	return nil, s.damaged(snapshotPath(id), err)
}
