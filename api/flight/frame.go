package flight

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// maxFrameBytes keeps messages well below the 4 MiB that gRPC clients accept by default.
const maxFrameBytes = 2 << 20

// The fields of FlightData.
const (
	headerField protowire.Number = 2
	bodyField   protowire.Number = 1000
)

// frame is a FlightData message in its wire form. Writing it here copies each
// Arrow buffer once, where the library's writer and protobuf would each copy it.
type frame struct{ mem.Buffer }

// codec sends frames as they are, and leaves all else to protobuf.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(grpcproto.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if f, ok := message.(frame); ok {
		return mem.BufferSlice{f.Buffer}, nil
	}
	return c.CodecV2.Marshal(message)
}

// framePool is a mem.BufferPool that, unlike gRPC's, does not zero what is about
// to be overwritten.
type framePool struct{ pool sync.Pool }

var frames framePool

// Get returns an empty buffer with room for size bytes.
func (p *framePool) Get(size int) *[]byte {
	if buffer, ok := p.pool.Get().(*[]byte); ok && cap(*buffer) >= size {
		*buffer = (*buffer)[:0]
		return buffer
	}
	// The next batch of this result is likely to be a little larger or smaller.
	return new(make([]byte, 0, size+size/8))
}

func (p *framePool) Put(buffer *[]byte) { p.pool.Put(buffer) }

// pooledFrameBytes is the size from which a frame is worth a pooled buffer.
const pooledFrameBytes = 32 << 10

func newFrame(header []byte, bodyBytes int, writeBody func(*bytes.Buffer) error) (frame, error) {
	size := len(header) + bodyBytes + 4*binary.MaxVarintLen64
	var pool mem.BufferPool
	var storage *[]byte
	if size < pooledFrameBytes {
		storage = new(make([]byte, 0, size))
	} else {
		pool, storage = &frames, frames.Get(size)
	}
	*storage = protowire.AppendBytes(protowire.AppendTag(*storage, headerField, protowire.BytesType), header)
	if bodyBytes > 0 {
		body := bytes.NewBuffer(protowire.AppendVarint(protowire.AppendTag(*storage, bodyField, protowire.BytesType), uint64(bodyBytes)))
		if err := writeBody(body); err != nil {
			return frame{}, err
		}
		*storage = body.Bytes()
	}
	return frame{mem.NewBuffer(storage, pool)}, nil
}

// encodedSchema is a schema as FlightInfo holds it, and as the first frame of a stream.
type encodedSchema struct {
	message []byte
	frame   frame
}

func encodeSchema(schema *arrow.Schema) (encodedSchema, error) {
	payload := ipc.GetSchemaPayload(schema, memory.DefaultAllocator)
	defer payload.Release()
	header := payload.Meta()
	defer header.Release()
	var message bytes.Buffer
	if _, err := payload.WritePayload(&message); err != nil {
		return encodedSchema{}, err
	}
	first, err := newFrame(header.Bytes(), 0, nil)
	return encodedSchema{message.Bytes(), first}, err
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// encodeBatch hands emit the frames of a batch without dictionaries. Only a
// single row makes one larger than maxFrameBytes.
func encodeBatch(batch arrow.RecordBatch, emit func(frame) error) error {
	payload, err := ipc.GetRecordBatchPayload(batch)
	if err != nil {
		return err
	}
	defer payload.Release()
	var size byteCounter
	if err := payload.SerializeBody(&size); err != nil {
		return err
	}
	if rows := batch.NumRows(); size > maxFrameBytes && rows > 1 {
		first, second := batch.NewSlice(0, rows/2), batch.NewSlice(rows/2, rows)
		defer first.Release()
		defer second.Release()
		if err := encodeBatch(first, emit); err != nil {
			return err
		}
		return encodeBatch(second, emit)
	}
	header := payload.Meta()
	defer header.Release()
	f, err := newFrame(header.Bytes(), int(size), func(body *bytes.Buffer) error { return payload.SerializeBody(body) })
	if err != nil {
		return err
	}
	return emit(f)
}
