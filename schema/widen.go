package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// widen changes t to the wider type, keeping its field ids and its NOT NULL.
// If to is not wider it returns false and leaves t half changed.
func (t *Type) widen(to Type) bool {
	switch {
	case to.NotNull && !t.NotNull:
		return false
	case !t.Kind.nested():
		wider := to.holds(*t)
		to.NotNull = t.NotNull
		*t = to
		return wider
	case t.Kind != to.Kind:
		return false
	case t.Kind != Row:
		return (t.Key == nil || t.Key.widen(*to.Key)) && t.Elem.widen(*to.Elem)
	case !slices.EqualFunc(t.Fields, to.Fields, func(a, b Field) bool { return a.Name == b.Name }):
		return false
	}
	for i := range t.Fields {
		if !t.Fields[i].Type.widen(to.Fields[i].Type) {
			return false
		}
	}
	return true
}

// checkPaimonCasts refuses a widening after which Paimon's readers would fail
// on the old files, or return other values than we do.
func checkPaimonCasts(from, to Type) error {
	switch k := from.Kind; {
	case k == Time && from.Precision != to.Precision:
		return invalid("Paimon cannot read %s as %s", from, to)
	case (k == Char || k == Binary) && to.Kind == k && from.length() != to.length():
		return invalid("Paimon would pad the values of %s to fill %s; use a type of varying length", from, to)
	case k == Map && from.Key.String() != to.Key.String():
		return invalid("Paimon cannot read a map whose keys have changed from %s to %s", from.Key, to.Key)
	case from.Elem != nil:
		return checkPaimonCasts(*from.Elem, *to.Elem)
	}
	for i, member := range from.Fields {
		if err := checkPaimonCasts(member.Type, to.Fields[i].Type); err != nil {
			return err
		}
	}
	return nil
}

var integerDigits = map[Kind]int{TinyInt: 3, SmallInt: 5, Int: 10, BigInt: 19}

// holds reports whether every value of old, null aside, is also one of t. Of
// nested types it compares only the kinds.
func (t Type) holds(old Type) bool {
	switch k := old.Kind; {
	case k.integer():
		return t.Kind.integer() && t.Kind >= k ||
			t.Kind == Decimal && t.Precision-t.Scale >= integerDigits[k] ||
			t.Kind == Float && k <= SmallInt || t.Kind == Double && k <= Int
	case k.floating():
		return t.Kind.floating() && t.Kind >= k
	case k == Decimal:
		return t.Kind == Decimal && t.Scale >= old.Scale && t.Precision-t.Scale >= old.Precision-old.Scale
	case k.text(), k.binary():
		varying := k == Char && t.Kind == VarChar || k == Binary && t.Kind == VarBinary
		return (t.Kind == k || varying) && t.length() >= old.length()
	case k == Time, k.timestamp():
		// Nanoseconds reach only from 1677 to 2262.
		losesRange := t.unit() == arrow.Nanosecond && old.unit() != arrow.Nanosecond
		return t.Kind == k && t.Precision >= old.Precision && !losesRange
	default:
		return t.Kind == k
	}
}
