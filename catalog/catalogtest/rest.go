package catalogtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
)

// levels separates the levels of a namespace in a URL.
const levels = "\x1f"

// REST is an Iceberg REST catalog in memory. It stages creates and answers conditional loads.
type REST struct {
	Server
	warehouse string

	mu         sync.Mutex
	vended     map[string]string
	namespaces map[string]bool
	tables     map[[2]string]*version
	staged     map[[2]string]table.Metadata
}

type version struct {
	location string
	metadata table.Metadata
}

type object = map[string]any

// StartREST starts an empty catalog whose tables go under warehouse. The caller must Close it.
func StartREST(warehouse string) *REST {
	c := &REST{warehouse: warehouse, namespaces: map[string]bool{}, tables: map[[2]string]*version{}, staged: map[[2]string]table.Metadata{}}
	mux := http.NewServeMux()
	const tables = "/v1/namespaces/{namespace}/tables"
	for pattern, handle := range map[string]func(*http.Request) (int, object){
		"GET /v1/config":                func(*http.Request) (int, object) { return http.StatusOK, object{} },
		"GET /v1/namespaces":            c.listNamespaces,
		"POST /v1/namespaces":           c.createNamespace,
		"GET " + tables:                 c.listTables,
		"POST " + tables:                c.stage,
		"GET " + tables + "/{table}":    c.load,
		"POST " + tables + "/{table}":   c.commit,
		"DELETE " + tables + "/{table}": c.drop,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			status, reply := handle(r)
			if location, ok := reply["metadata-location"].(string); ok {
				w.Header().Set("ETag", entityTag(location))
			}
			Reply(w, status, reply)
		})
	}
	c.start(mux)
	return c
}

// Reply answers a request with JSON, unless body is nil.
func Reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body) // The client has gone.
	}
}

// Refusal is the status and the body of one of a REST catalog's errors.
func Refusal(status int, kind string, message any) (int, map[string]any) {
	return status, object{"error": object{"code": status, "type": kind, "message": fmt.Sprint(message)}}
}

// Vend hands out storage credentials with every table from now on.
func (c *REST) Vend(properties map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.vended = properties
}

// Register adds a table that exists already, given its metadata file.
func (c *REST) Register(namespace, name, location string, content []byte) error {
	metadata, err := table.ParseMetadataBytes(content)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.namespaces[namespace], c.tables[[2]string{namespace, name}] = true, &version{location, metadata}
	return nil
}

func entityTag(location string) string { return `"` + location + `"` }

func tableKey(r *http.Request) [2]string {
	return [2]string{r.PathValue("namespace"), r.PathValue("table")}
}

func (c *REST) listNamespaces(r *http.Request) (int, object) {
	found := [][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.namespaces)) {
		if parts := strings.Split(name, levels); strings.Join(parts[:len(parts)-1], levels) == r.URL.Query().Get("parent") {
			found = append(found, parts)
		}
	}
	return http.StatusOK, object{"namespaces": found}
}

func (c *REST) createNamespace(r *http.Request) (int, object) {
	var request struct{ Namespace []string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return Refusal(http.StatusBadRequest, "BadRequestException", err)
	}
	name := strings.Join(request.Namespace, levels)
	if c.namespaces[name] {
		return Refusal(http.StatusConflict, "AlreadyExistsException", name)
	}
	c.namespaces[name] = true
	return http.StatusOK, object{"namespace": request.Namespace}
}

func (c *REST) listTables(r *http.Request) (int, object) {
	namespace, found := r.PathValue("namespace"), []object{}
	if !c.namespaces[namespace] {
		return Refusal(http.StatusNotFound, "NoSuchNamespaceException", namespace)
	}
	for key := range c.tables {
		if key[0] == namespace {
			found = append(found, object{"namespace": strings.Split(namespace, levels), "name": key[1]})
		}
	}
	return http.StatusOK, object{"identifiers": found}
}

func (c *REST) stage(r *http.Request) (int, object) {
	var request struct {
		Name       string
		Schema     *iceberg.Schema
		Spec       *iceberg.PartitionSpec `json:"partition-spec"`
		Properties iceberg.Properties
		Staged     bool `json:"stage-create"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || !request.Staged {
		return Refusal(http.StatusBadRequest, "BadRequestException", fmt.Sprint("want a staged create: ", err))
	}
	key := [2]string{r.PathValue("namespace"), request.Name}
	location := c.warehouse + "/" + strings.ReplaceAll(key[0], levels, "/") + "/" + key[1]
	metadata, err := table.NewMetadata(request.Schema, request.Spec, table.UnsortedSortOrder, location, request.Properties)
	if err != nil {
		return Refusal(http.StatusBadRequest, "BadRequestException", err)
	}
	c.staged[key] = metadata
	return c.describe(&version{metadata: metadata})
}

func (c *REST) describe(v *version) (int, object) {
	reply := object{"metadata": v.metadata}
	if v.location != "" {
		reply["metadata-location"] = v.location
	}
	if c.vended != nil {
		reply["storage-credentials"] = []object{{"prefix": v.metadata.Location(), "config": c.vended}}
	}
	return http.StatusOK, reply
}

func (c *REST) load(r *http.Request) (int, object) {
	v := c.tables[tableKey(r)]
	if v == nil {
		return Refusal(http.StatusNotFound, "NoSuchTableException", r.PathValue("table"))
	}
	if r.Header.Get("If-None-Match") == entityTag(v.location) {
		return http.StatusNotModified, nil
	}
	return c.describe(v)
}

func (c *REST) commit(r *http.Request) (int, object) {
	var request struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return Refusal(http.StatusBadRequest, "BadRequestException", err)
	}
	key := tableKey(r)
	base, current := c.staged[key], table.Metadata(nil)
	if v := c.tables[key]; v != nil {
		base, current = v.metadata, v.metadata
	}
	for _, requirement := range request.Requirements {
		if err := requirement.Validate(current); err != nil {
			return Refusal(http.StatusConflict, "CommitFailedException", err)
		}
	}
	if base == nil {
		return Refusal(http.StatusNotFound, "NoSuchTableException", key[1])
	}
	metadata, err := table.UpdateTableMetadata(base, request.Updates, "")
	if err != nil {
		return Refusal(http.StatusBadRequest, "BadRequestException", err)
	}
	c.tables[key] = &version{metadata.Location() + "/metadata/" + uuid.NewString() + ".metadata.json", metadata}
	return c.describe(c.tables[key])
}

func (c *REST) drop(r *http.Request) (int, object) {
	if c.tables[tableKey(r)] == nil {
		return Refusal(http.StatusNotFound, "NoSuchTableException", r.PathValue("table"))
	}
	delete(c.tables, tableKey(r))
	return http.StatusNoContent, nil
}
