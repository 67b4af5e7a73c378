package catalogtest

import (
	"bytes"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// S3 is an object store in memory, with any bucket and path-style addresses. It checks no signature.
type S3 struct {
	Server
	started time.Time
	sent    atomic.Int64

	mu      sync.Mutex
	objects map[string][]byte         // By /bucket/key.
	parts   map[string]map[int][]byte // Of unfinished uploads, by the same.
}

// StartS3 starts an empty store. The caller must Close it.
func StartS3() *S3 {
	s := &S3{started: time.Now(), objects: map[string][]byte{}, parts: map[string]map[int][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{bucket}", s.list)
	mux.HandleFunc("GET /{bucket}/{key...}", s.get)
	mux.HandleFunc("/{bucket}/{key...}", s.change)
	s.start(mux)
	return s
}

// Properties returns the Iceberg properties that lead to the store.
func (s *S3) Properties() map[string]string {
	return map[string]string{
		"s3.endpoint": s.URL, "s3.region": "us-east-1",
		"s3.access-key-id": "example-id", "s3.secret-access-key": "example-secret",
	}
}

// Locations returns every object's s3:// location, sorted.
func (s *S3) Locations() (locations []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(s.objects)) {
		locations = append(locations, "s3:/"+path)
	}
	return locations
}

// Put stores an object at an s3:// location.
func (s *S3) Put(location string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[strings.TrimPrefix(location, "s3:/")] = data
}

func writeXML(w http.ResponseWriter, status int, name string, content any) {
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).EncodeElement(content, xml.StartElement{Name: xml.Name{Local: name}}) // The client has gone.
}

// RefuseS3 answers a request with one of S3's errors.
func RefuseS3(w http.ResponseWriter, status int, code, message string) {
	writeXML(w, status, "Error", struct{ Code, Message string }{code, message})
}

func (s *S3) get(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	data, ok := s.objects[r.URL.Path]
	s.mu.Unlock()
	if !ok {
		RefuseS3(w, http.StatusNotFound, "NoSuchKey", "no such key")
		return
	}
	http.ServeContent(metered{w, &s.sent}, r, "", s.started, bytes.NewReader(data))
}

// Sent returns how many bytes of objects have been asked for.
func (s *S3) Sent() int64 { return s.sent.Load() }

// metered counts the bytes of a reply before the client can have them.
type metered struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (m metered) Write(data []byte) (int, error) {
	m.sent.Add(int64(len(data)))
	return m.ResponseWriter.Write(data)
}

func (s *S3) change(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		RefuseS3(w, http.StatusBadRequest, "IncompleteBody", err.Error())
		return
	}
	path, query := r.URL.Path, r.URL.Query()
	part, _ := strconv.Atoi(query.Get("partNumber"))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Method == http.MethodDelete:
		delete(s.objects, path)
	case query.Has("uploads"):
		s.parts[path] = map[int][]byte{}
		writeXML(w, http.StatusOK, "InitiateMultipartUploadResult", struct {
			ID string `xml:"UploadId"`
		}{"upload"})
	case part > 0 && s.parts[path] != nil:
		s.parts[path][part] = data
	case query.Has("uploadId"):
		var whole []byte
		for _, number := range slices.Sorted(maps.Keys(s.parts[path])) {
			whole = append(whole, s.parts[path][number]...)
		}
		s.objects[path] = whole
		delete(s.parts, path)
		writeXML(w, http.StatusOK, "CompleteMultipartUploadResult", struct{}{})
	default:
		s.objects[path] = data
	}
}

func (s *S3) list(w http.ResponseWriter, r *http.Request) {
	type object struct {
		Key          string
		Size         int
		LastModified time.Time
	}
	var result struct{ Contents []object }
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(s.objects)) {
		if key, ok := strings.CutPrefix(path, r.URL.Path+"/"); ok && strings.HasPrefix(key, r.URL.Query().Get("prefix")) {
			result.Contents = append(result.Contents, object{key, len(s.objects[path]), s.started.UTC()})
		}
	}
	writeXML(w, http.StatusOK, "ListBucketResult", result)
}
