package stream

import (
	"fmt"

	"github.com/tablestore/tablestore/format"
)

// Place names a message in [format.Error.File].
func Place(m *format.Message) string {
	if m.Origin != "" {
		return fmt.Sprintf("%s, offset %d", m.Origin, m.Offset)
	}
	return fmt.Sprintf("topic %s, partition %d, offset %d", m.Topic, m.Partition, m.Offset)
}
