package client

import (
	"context"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/iceblink/iceblink/internal/fault"
)

// Upload is files for one table.
type Upload struct {
	Table string
	Paths []string
	// Options are the parameters of the load endpoint.
	Options url.Values
	// Progress, if set, is called from another goroutine as bytes are sent. The
	// total leaves out pipes.
	Progress func(sent, total int64)
}

// Loaded is the server's report of a load.
type Loaded struct {
	Rows    int64    `json:"rows"`
	Created bool     `json:"created"`
	Columns []Column `json:"columns"`
	Notes   []string `json:"notes"`
}

// Load streams files to the server, which stores all their rows or none.
func (c *Client) Load(ctx context.Context, upload Upload) (*Loaded, error) {
	meter := &meter{report: upload.Progress}
	for _, path := range upload.Paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fault.Errorf(fault.InvalidInput, "%w", err)
		}
		if info.IsDir() {
			return nil, fault.Errorf(fault.InvalidInput, "%s is a directory; name the files in it", path)
		}
		meter.total += info.Size()
	}
	params := url.Values{"table": {upload.Table}}
	maps.Copy(params, upload.Options)

	content, sink := io.Pipe()
	defer content.Close()
	form := multipart.NewWriter(sink)
	go func() { sink.CloseWithError(writeFiles(form, upload.Paths, meter)) }()
	var loaded Loaded
	if err := c.exchange(ctx, http.MethodPost, "/load?"+params.Encode(), form.FormDataContentType(), content, &loaded); err != nil {
		return nil, err
	}
	return &loaded, nil
}

// writeFiles closes the form only once every file is in it, so that the server
// cannot take a failed upload for a complete one.
func writeFiles(form *multipart.Writer, paths []string, meter *meter) error {
	for _, path := range paths {
		part, err := form.CreateFormFile("file", filepath.Base(path))
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return fault.Errorf(fault.InvalidInput, "%w", err)
		}
		_, err = io.Copy(io.MultiWriter(part, meter), file)
		file.Close()
		if err != nil {
			return err
		}
	}
	return form.Close()
}

type meter struct {
	sent, total int64
	report      func(sent, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	if m.sent += int64(len(p)); m.report != nil {
		m.report(m.sent, max(m.total, m.sent))
	}
	return len(p), nil
}
