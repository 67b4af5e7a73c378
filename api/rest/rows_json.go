package rest

import (
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/query"
)

// jsonRows writes a queryReply.
type jsonRows struct {
	*reply
	hasRows bool
}

func (r *jsonRows) literal(text string) { r.buf = append(r.buf, text...) }

func (r *jsonRows) text(prefix, value string) {
	r.buf = arrowjson.AppendString(append(r.buf, prefix...), value)
}

func (r *jsonRows) millis(prefix string, d time.Duration) {
	r.buf = strconv.AppendFloat(append(r.buf, prefix...), float64(d)/float64(time.Millisecond), 'f', 3, 64)
}

func (r *jsonRows) comma(needed bool) {
	if needed {
		r.literal(",")
	}
}

func (r *jsonRows) head(response *query.Response) error {
	r.text(`{"id":`, response.ID)
	r.literal(`,"columns":[`)
	for i, field := range response.Result.Fields {
		r.comma(i > 0)
		r.text(`{"name":`, field.Name)
		r.text(`,"type":`, string(field.Type))
		r.literal("}")
	}
	r.literal(`],"rows":[`)
	return nil
}

func (r *jsonRows) rows(batch arrow.RecordBatch) error {
	rows, err := arrowjson.NewRows(batch)
	for i := 0; err == nil && i < int(batch.NumRows()); i++ {
		r.comma(r.hasRows)
		r.buf, r.hasRows = rows.Append(r.buf, i), true
		err = r.spill()
	}
	return err
}

func (r *jsonRows) tail(response *query.Response, elapsed time.Duration) error {
	r.literal(`],"acceleration":{"reflections":[`)
	for i, name := range response.Reflections {
		r.comma(i > 0)
		r.text("", name)
	}
	r.literal(`],"cached":`)
	r.buf = strconv.AppendBool(r.buf, response.Cached)
	if response.Staleness > 0 {
		r.millis(`,"staleness_ms":`, response.Staleness)
	}
	r.literal("}")
	if response.Truncated() {
		r.literal(`,"truncated":true`)
	}
	if response.Notice != "" {
		r.text(`,"notice":`, response.Notice)
	}
	r.millis(`,"elapsed_ms":`, elapsed)
	r.literal("}\n")
	return nil
}

// trailer leaves the object open.
func (*jsonRows) trailer(p *problem) []byte { return []byte(`],"error":` + asciiJSON(p)) }
