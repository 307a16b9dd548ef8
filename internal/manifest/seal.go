package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	"github.com/tablestore/tablestore/internal/errs"
)

// Every JSON file of ours ends with a seal: two top-level keys that Paimon
// ignores, and drops when it writes the content anew. So no seal outlives the
// content that it was made for. Either key tells that the other has been lost.
const (
	sealVersion  = propertyFormat
	sealChecksum = propertyChecksum
)

var errUnsealed = errors.New("it has no checksum")

// marshalSealed encodes a value that is a JSON object with at least one key.
func marshalSealed(v any) ([]byte, error) {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	members[sealVersion] = strconv.AppendInt(nil, formatVersion, 10)
	return fmt.Appendf(bytes.TrimSuffix(data, []byte("\n}")), ",\n  %q: %d,\n  %q: %s\n}",
		sealVersion, formatVersion, sealChecksum, membersChecksum(members)), nil
}

// membersChecksum is a JSON string. It is the same in every version to come, so
// that damage is not taken for a newer one.
func membersChecksum(members map[string]json.RawMessage) string {
	var text bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if key != sealChecksum {
			text.WriteString(key + ":")
			_ = json.Compact(&text, members[key]) // it has been parsed
			text.WriteByte('\n')
		}
	}
	return fmt.Sprintf(`"%08x"`, crc32.ChecksumIEEE(text.Bytes()))
}

// unmarshalSealed decodes a file that only we write.
func unmarshalSealed(data []byte, v any) error {
	if err := checkSeal(data); err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// unmarshalShared decodes a file that has no seal if another engine wrote it.
func unmarshalShared(data []byte, v any) error {
	if err := checkSeal(data); err != nil && !errors.Is(err, errUnsealed) {
		return err
	}
	return json.Unmarshal(data, v)
}

func checkSeal(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	switch version, sum := string(members[sealVersion]), string(members[sealChecksum]); {
	case version == "" && sum == "":
		return errUnsealed
	case version == "" || sum != membersChecksum(members):
		return errors.New("it does not match its checksum")
	case version != strconv.Itoa(formatVersion):
		if number, err := strconv.Atoi(version); err == nil && number > formatVersion {
			return errs.Newer(sealVersion, number, formatVersion)
		}
		return fmt.Errorf("%s is %s", sealVersion, version)
	}
	return nil
}
