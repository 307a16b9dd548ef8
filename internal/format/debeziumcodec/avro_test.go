package debeziumcodec_test

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
)

func TestAvroSampleAsAFile(t *testing.T) {
	s, err := debeziumcodec.ParseAvro([]byte(ft.Sample(t, "debezium/mysql-avro/envelope.avsc")))
	ft.Must(t, err)
	options := debeziumcodec.Options{Metadata: []string{"source.table"}}
	fields, err := s.Columns(options)
	ft.Must(t, err)
	ft.Equal(t, ft.Describe(fields), "id BIGINT, name STRING, description STRING, weight DOUBLE, _source_table STRING")
	table := ft.Table(t, fields, "id")
	replay := func(data string) (map[string]ft.Row, error) {
		r, err := s.NewReader(iotest.HalfReader(strings.NewReader(data)), table, options, ft.Options(t))
		ft.Must(t, err)
		lines, err := ft.Lines(r, table)
		return ft.Fold(t, lines, "id"), err
	}
	var file string
	for _, step := range [][2]string{
		{"1-insert", "lisi test debezium avro data 21.799999237060547 person"},
		{"2-update", "zhangsan test debezium avro data 21.799999237060547 person"},
		{"3-delete", ""},
	} {
		file += ft.Sample(t, "debezium/mysql-avro/"+step[0]+".bin")
		rows, err := replay(file)
		ft.Must(t, err)
		row := rows["1"]
		ft.Equal(t, strings.TrimSpace(row["name"]+" "+row["description"]+" "+row["weight"]+" "+row["_source_table"]), step[1])
	}

	rows, err := replay(file[:len(file)-20])
	ft.Fails(t, err, "line 3", "ends early")
	ft.Equal(t, rows["1"]["name"], "zhangsan")
	_, err = replay(`{"op":"c"}`)
	ft.Fails(t, err, "header")
	for i := range len(file) / 3 { // damage never panics
		_, _ = replay(file[:i] + "\xff" + file[i+1:])
	}
}
