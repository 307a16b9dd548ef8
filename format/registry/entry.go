package registry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/avrocodec"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/internal/format/jsonschema"
	"github.com/tablestore/tablestore/internal/format/protocodec"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

const headerBytes = 5

var errIndexes = errors.New("the header's Protobuf message indexes are malformed")

func newHeader(s service, id int32) []byte {
	return binary.BigEndian.AppendUint32([]byte{s.magic()}, uint32(id))
}

// entry is a schema as a registry keeps it.
type entry struct {
	name        string // for errors
	format      string
	text        []byte
	references  []reference // each after those that it needs
	version     int
	isPravega   bool
	typeName    string // Pravega's
	compression string // Pravega's
	descriptors []byte // of a Protobuf schema that is to be registered

	once   sync.Once
	record record.Schema // nil for JSON
	proto  *protocodec.Schema
	avro   *avrocodec.Schema
	json   *jsonschema.Schema
	err    error

	debeziumOnce sync.Once
	debezium     *debeziumcodec.AvroSchema
	debeziumErr  error

	mu       sync.Mutex
	messages map[string]record.Schema // by the bytes of Confluent's indexes
}

type reference struct{ name, text string }

// unusable reports a schema that the registry took and we cannot. Its messages
// may well be good.
func (e *entry) unusable(err error) error {
	if err == nil {
		return nil
	}
	return outage{errs.Newf(errs.Invalid, "%s: %v", e.name, err)}
}

func (e *entry) parse() error {
	e.once.Do(func() { e.err = e.unusable(e.compile()) })
	return e.err
}

func (e *entry) compile() (err error) {
	imports := map[string]string{}
	var texts []string
	for _, r := range e.references {
		imports[r.name], texts = r.text, append(texts, r.text)
	}
	switch {
	case e.format == formatJSON:
		e.json, err = jsonschema.Parse(e.text, imports)
	case e.format == formatProtobuf && e.isPravega:
		e.proto, err = protocodec.ParseDescriptorSet(e.text, e.typeName)
	case e.format == formatProtobuf:
		e.proto, err = protocodec.Parse(string(e.text), "", imports)
	case e.format == formatAvro:
		if e.avro, err = avrocodec.Parse(string(e.text), texts...); err == nil {
			e.record = e.avro.Record()
		}
	default:
		err = fmt.Errorf("the format %.40q is not supported", e.format)
	}
	if e.proto != nil {
		e.record = e.proto.Record()
	} else if e.avro != nil && e.compression != "" {
		e.record = &padded{e.record}
	}
	return err
}

func (e *entry) asDebezium() (*debeziumcodec.AvroSchema, error) {
	if err := e.parse(); err != nil {
		return nil, err
	}
	if e.avro == nil {
		return nil, e.unusable(fmt.Errorf("it is %s, not Avro", e.format))
	}
	e.debeziumOnce.Do(func() {
		var err error
		e.debezium, err = debeziumcodec.ParseAvro([]byte(e.avro.String()))
		e.debeziumErr = e.unusable(err)
	})
	return e.debezium, e.debeziumErr
}

// naturalFormat is the format to read e's messages in, if the user names none.
func (e *entry) naturalFormat() string {
	if e.format == formatAvro {
		if s, err := e.asDebezium(); err == nil && s.IsEnvelope() {
			return formatDebezium
		}
	}
	return e.format
}

// open returns the schema of the record in data, which follows the header.
func (e *entry) open(data []byte) (record.Schema, []byte, error) {
	if e.format == formatProtobuf && e.compression != "" {
		data = unpadded(data)
	}
	if err := e.parse(); err != nil || e.format != formatProtobuf || e.isPravega {
		return e.record, data, err
	}
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || count > limits.NestingDepth {
		return nil, nil, errIndexes
	}
	if count == 0 {
		return e.record, data[size:], nil
	}
	for range count {
		_, n := binary.Varint(data[size:])
		if size += n; n <= 0 || n > 1 && data[size-1] == 0 { // one spelling each bounds the cache
			return nil, nil, errIndexes
		}
	}
	s, err := e.message(data[:size])
	return s, data[size:], err
}

func (e *entry) message(indexes []byte) (record.Schema, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.messages[string(indexes)]; s != nil {
		return s, nil
	}
	path, _, err := new(sr.ConfluentHeader).DecodeIndex(indexes, 0)
	if err != nil {
		return nil, errIndexes
	}
	s, err := e.proto.At(path)
	if err != nil {
		return nil, err
	}
	if e.messages == nil {
		e.messages = map[string]record.Schema{}
	}
	e.messages[string(indexes)] = s.Record()
	return e.messages[string(indexes)], nil
}

// columns returns those of a table that holds e's messages, read in format as.
func (e *entry) columns(as string, o debeziumcodec.Options) ([]schema.Field, error) {
	if as == formatDebezium {
		s, err := e.asDebezium()
		if err != nil {
			return nil, err
		}
		return s.Columns(o)
	}
	if err := e.parse(); err != nil {
		return nil, err
	}
	if e.json != nil {
		return e.json.Columns()
	}
	return e.record.Root().Columns()
}

// newEntry derives the schema that columns are written with.
func newEntry(format, name string, columns []schema.Field) (*entry, error) {
	e := &entry{format: format, typeName: name}
	switch format {
	case formatJSON:
		e.text = []byte(jsonschema.FromColumns(name, columns).String())
	case formatProtobuf:
		s, err := protocodec.FromColumns(name, columns)
		if err != nil {
			return nil, err
		}
		e.record, e.text, e.typeName = s.Record(), []byte(s.String()), s.Name()
		if e.descriptors, err = s.DescriptorSet(); err != nil {
			return nil, err
		}
	default:
		s, err := avrocodec.FromColumns(name, columns)
		if err != nil {
			return nil, err
		}
		e.record, e.text = s.Record(), []byte(s.String())
	}
	return e, nil
}
