package schema

import (
	"encoding/json"
	"slices"
)

// identitiesOption holds every field's WireID and Aliases in a schema file, by
// field id. Paimon keeps an option that it does not know when it alters a table,
// but not an attribute of a field. It is never among Schema.Options.
const identitiesOption = "tablestore.field-identities"

type identityJSON struct {
	WireID  *int32   `json:"wireId,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
}

func (s *Schema) storeIdentities(options map[string]string) error {
	identities := map[int]identityJSON{}
	s.row().walk(func(f *Field) {
		if f.WireID != nil || len(f.Aliases) > 0 {
			identities[f.ID] = identityJSON{f.WireID, f.Aliases}
		}
	})
	if len(identities) == 0 {
		return nil
	}
	text, err := json.Marshal(identities)
	options[identitiesOption] = string(text)
	return err
}

func (s *Schema) loadIdentities() error {
	text, ok := s.Options[identitiesOption]
	if !ok {
		return nil
	}
	delete(s.Options, identitiesOption)
	var identities map[int]identityJSON
	if err := json.Unmarshal([]byte(text), &identities); err != nil {
		return invalid("the option %s: %v", identitiesOption, err)
	}
	s.row().walk(func(f *Field) { f.WireID, f.Aliases = identities[f.ID].WireID, identities[f.ID].Aliases })
	return nil
}

// identifyColumn gives a column a WireID, unless that is nil, and more Aliases.
func identifyColumn(path string, wireID *int32, aliases ...string) Change {
	return changeField("identify", path, func(_ *Schema, p place) error {
		if wireID != nil {
			p.field().WireID = new(*wireID)
		}
		for _, alias := range aliases {
			p.field().addAlias(alias)
		}
		return nil
	})
}

func (f *Field) addAlias(name string) {
	if !slices.Contains(f.Aliases, name) {
		f.Aliases = append(f.Aliases, name)
	}
}
