package rest

import (
	"bytes"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/csvfield"
	"github.com/iceblink/iceblink/internal/query"
)

// csvRows writes a header and a line for each row. Values are spelled as in JSON.
type csvRows struct {
	*reply
	fields csvfield.Writer
	value  []byte
}

func (r *csvRows) head(response *query.Response) error {
	r.describeInHeader()
	r.contentType = csvType + "; charset=utf-8; header=present"
	for _, field := range response.Result.Fields {
		r.buf = r.fields.Column(r.buf, field.Name, string(field.Type))
	}
	r.buf = append(r.buf, "\r\n"...)
	return nil
}

func (r *csvRows) rows(batch arrow.RecordBatch) error {
	columns, err := arrowjson.NewRows(batch)
	for row := 0; err == nil && row < int(batch.NumRows()); row++ {
		for i, encode := range columns {
			r.value = encode(r.value[:0], row)
			r.buf = r.fields.Value(r.buf, i, r.value)
		}
		r.buf = append(r.buf, "\r\n"...)
		err = r.spill()
	}
	return err
}

func (*csvRows) tail(*query.Response, time.Duration) error { return nil }

// trailer opens a quoted field that never closes.
func (*csvRows) trailer(p *problem) []byte {
	return append([]byte(`"ERROR: the result is incomplete: `), bytes.ReplaceAll([]byte(p.Detail), []byte(`"`), []byte(`""`))...)
}
