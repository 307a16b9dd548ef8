package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

const valueSuffix, keySuffix = "-value", "-key"

var confluentTypes = map[string]sr.SchemaType{formatAvro: sr.TypeAvro, formatProtobuf: sr.TypeProtobuf, formatJSON: sr.TypeJSON}

type confluent struct{ api *sr.Client }

func newConfluent(web *http.Client, url string) (service, error) {
	api, err := sr.NewClient(sr.URLs(url), sr.HTTPClient(web), sr.UserAgent("tablestore"))
	return confluent{api}, err
}

func (confluent) magic() byte { return 0 }

func (confluent) scope(string) string { return "" }

func (confluent) subjects(topic, subject string) (values, keys string) {
	if topic == "" {
		topic = strings.TrimSuffix(subject, valueSuffix)
	}
	if subject == "" {
		subject = topic + valueSuffix
	}
	return subject, topic + keySuffix
}

func (c confluent) list(ctx context.Context) ([]string, error) {
	names, err := c.api.Subjects(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, keySuffix) }), explain(err, "listing subjects")
}

func (c confluent) byID(ctx context.Context, _ string, id int32) (*entry, error) {
	s, err := c.api.SchemaByID(ctx, int(id))
	if err != nil {
		return nil, explain(err, fmt.Sprintf("schema %d", id))
	}
	return c.resolve(ctx, s, fmt.Sprintf("schema %d", id))
}

func (c confluent) latest(ctx context.Context, subject string) (*entry, error) {
	s, err := c.api.SchemaByVersion(ctx, subject, -1)
	if err != nil {
		return nil, explain(err, fmt.Sprintf("subject %q", subject))
	}
	e, err := c.resolve(ctx, s.Schema, fmt.Sprintf("subject %q", subject))
	if err == nil {
		e.version = s.Version
	}
	return e, err
}

func (c confluent) resolve(ctx context.Context, s sr.Schema, name string) (*entry, error) {
	e := &entry{name: name, text: []byte(s.Schema), format: strings.ToLower(s.Type.String())}
	seen := map[sr.SchemaReference]bool{}
	var follow func([]sr.SchemaReference) error
	follow = func(references []sr.SchemaReference) error {
		for _, r := range references {
			if seen[r] {
				continue
			}
			if seen[r] = true; len(seen) > limits.SchemaReferences {
				return fmt.Errorf("%s has more than %d references", name, limits.SchemaReferences)
			}
			found, err := c.api.SchemaByVersion(ctx, r.Subject, r.Version)
			if err != nil { // not wrapped, since the schema itself was found
				return fmt.Errorf("%s refers to %s", name, explain(err, fmt.Sprintf("version %d of %q", r.Version, r.Subject)).Error())
			}
			if err := follow(found.References); err != nil {
				return err
			}
			e.references = append(e.references, reference{r.Name, found.Schema.Schema})
		}
		return nil
	}
	return e, follow(s.References)
}

func (c confluent) register(ctx context.Context, subject string, e *entry) ([]byte, error) {
	s := sr.Schema{Schema: string(e.text), Type: confluentTypes[e.format]}
	// A producer may be allowed to look up, but not to register.
	found, err := c.api.LookupSchema(ctx, subject, s)
	if errors.Is(explain(err, ""), errs.NotFound) {
		found.ID, err = c.api.RegisterSchema(ctx, subject, s, -1, -1)
	}
	var answer *sr.ResponseError
	if errors.As(err, &answer) && answer.StatusCode == http.StatusConflict {
		return nil, errs.Newf(errs.Invalid, "the table's schema is not compatible with subject %q; change the subject's compatibility level, or name another: %.1000s", subject, answer.Error())
	} else if err != nil {
		return nil, explain(err, fmt.Sprintf("registering under %q", subject))
	}
	header := newHeader(c, int32(found.ID))
	if e.format == formatProtobuf {
		header = append(header, 0) // the file's first message
	}
	return header, nil
}

// explain tells the registry's own "not found" from that of some other server.
func explain(err error, what string) error {
	var answer *sr.ResponseError
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &answer):
		return fmt.Errorf("%s: %w", what, err)
	case answer.ErrorCode >= 40401 && answer.ErrorCode <= 40403:
		return errs.Newf(errs.NotFound, "%s is not found", what)
	}
	return fmt.Errorf("%s: HTTP %d: %.300q", what, answer.StatusCode, answer.Error())
}
