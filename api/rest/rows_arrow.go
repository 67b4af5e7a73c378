package rest

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/iceblink/iceblink/internal/query"
)

// arrowRows writes an Arrow IPC stream.
type arrowRows struct {
	*reply
	stream *ipc.Writer
}

func (r *arrowRows) head(response *query.Response) error {
	r.describeInHeader()
	r.stream = ipc.NewWriter(r.reply, ipc.WithSchema(response.Result.Schema()))
	return nil
}

func (r *arrowRows) rows(batch arrow.RecordBatch) error {
	if err := r.stream.Write(batch); err != nil {
		return err
	}
	return r.spill()
}

func (r *arrowRows) tail(*query.Response, time.Duration) error { return r.stream.Close() }

// trailer is a message that is shorter than it says. A stream that just stops
// between two messages is a valid one, so a saved copy would pass for whole.
func (*arrowRows) trailer(p *problem) []byte {
	const continuation = 0xFFFFFFFF
	body := asciiJSON(p)
	prefix := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, continuation), uint32(len(body)+8))
	return append(prefix, body...)
}
