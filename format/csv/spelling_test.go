package csv_test

import (
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format/csv"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
)

// twoValues is a file whose column v holds them.
func twoValues(values string) string {
	first, second, _ := strings.Cut(values, "|")
	return "id;v\n1;" + first + "\n2;" + second + "\n"
}

func TestSpellingsGiveTheCleanValues(t *testing.T) {
	const days, times = "2024-03-01 2024-12-25", "2024-03-01T14:30:00 2024-12-25T00:05:00"
	for _, c := range []struct {
		values, kind, want string
		dialect            csv.Options
	}{
		{values: "01/03/2024|25/12/2024", kind: "DATE", want: days},
		{values: "3/1/2024|12/25/2024", kind: "DATE", want: days},
		{values: "01-03-2024|25-12-2024", kind: "DATE", want: days},
		{values: "1.3.2024|25.12.2024", kind: "DATE", want: days},
		{values: "2024/03/01|2024/12/25", kind: "DATE", want: days},
		{values: "1 Mar 2024|December 25, 2024", kind: "DATE", want: days},
		{values: "3/1/2024 2:30 PM|12/25/2024 12:05 AM", kind: "TIMESTAMP(6)", want: times},
		{values: "01/03/2024|02/03/2024", kind: "DATE", want: "2024-03-01 2024-03-02", dialect: csv.Options{DateOrder: csv.DayFirst}},
		{values: "01/03/2024|02/03/2024", kind: "DATE", want: "2024-01-03 2024-02-03", dialect: csv.Options{DateOrder: csv.MonthFirst}},
		{values: "1.200|0,5", kind: "DOUBLE", want: "1200 0.5"},
		{values: "1.200|0.5", kind: "DOUBLE", want: "1.2 0.5"},
		{values: "1.200|15.000", kind: "BIGINT", want: "1200 15000", dialect: csv.Options{DecimalMark: ','}},
		{values: "1.200|15.000", kind: "DOUBLE", want: "1.2 15", dialect: csv.Options{Delimiter: ';'}},
		{values: "\u22127|7", kind: "BIGINT", want: "-7 7"},
		{values: "2024.1.2|2024.10.1", kind: "STRING", want: "2024.1.2 2024.10.1"},
		{values: "00010101|May", kind: "STRING", want: "00010101 May"},
	} {
		t.Run(c.values, func(t *testing.T) {
			table, columns := load(t, twoValues(c.values), c.dialect, ft.Options(t), "id")
			ft.Equal(t, columns, "id BIGINT, v "+c.kind)
			ft.Equal(t, table["1"]["v"]+" "+table["2"]["v"], c.want)
		})
	}
}

func TestDoubtfulValuesAreRefusedOrKeptAsText(t *testing.T) {
	for _, c := range []struct{ values, kind, refusal, doubt string }{
		{"01/03/2024|02/03/2024", "DATE", "--date-order", "--date-order"},
		{"01/03/2024 10:00|01/01/2024 10:00", "TIMESTAMP(3)", "--date-order", "--date-order"},
		{"1.200|15.000", "DOUBLE", "--decimal-mark", "--decimal-mark"},
		{"1.000|7", "INT", "--decimal-mark", "--decimal-mark"},
		{"1,200|15,000", "DECIMAL(10,3)", "--decimal-mark", "--decimal-mark"},
		{"n/a|1.5", "DOUBLE", "--null", "--null"},
		{"1.5|(5.00)", "DOUBLE", "not a number", `"(5.00)"`},
		{"7|Total", "INT", "not an integer", `"Total"`},
		{"2024-03-01|45352", "DATE", "not a date", "--schema"},
	} {
		t.Run(c.values, func(t *testing.T) {
			text := twoValues(c.values)
			_, err := read(t, text, ft.Schema(t, "id INT, v "+c.kind, "id"), csv.Options{}, ft.Options(t))
			ft.Fails(t, err, `"v"`, c.refusal)
			table, _ := load(t, text, csv.Options{}, ft.Options(t), "id")
			ft.Equal(t, table["1"]["v"]+"|"+table["2"]["v"], c.values)
			if got := doubts(t, text); !strings.HasPrefix(got, "v: ") || !strings.Contains(got, c.doubt) {
				t.Errorf("the doubt is %q", got)
			}
		})
	}
	ft.Equal(t, doubts(t, twoValues("00501|10001"))+doubts(t, twoValues("+1 555|a")), "")
}

func doubts(t *testing.T, text string) (all string) {
	t.Helper()
	_, err := csv.Infer(strings.NewReader(text), csv.Options{Doubt: func(d csv.Doubt) { all += d.Column + ": " + d.Cause }}, "input")
	ft.Must(t, err)
	return all
}

func TestLateDateInTheOtherOrder(t *testing.T) {
	text := "id,v\n" + strings.Repeat("1,25/12/2024\n", 1001) + "2,12/25/2024\n"
	_, err := read(t, text, ft.Schema(t, "id INT, v DATE", "id"), csv.Options{}, ft.Options(t))
	ft.Fails(t, err, "line 1003", "--date-order")
	ft.Equal(t, strings.Contains(doubts(t, text), `"12/25/2024"`), true)
}
