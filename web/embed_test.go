package web_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/web"
)

func request(method, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	web.Handler(http.NotFoundHandler()).ServeHTTP(reply, httptest.NewRequest(method, path, nil))
	return reply
}

func TestEveryRouteGetsThePage(t *testing.T) {
	for _, path := range []string{"/", "/sql", "/catalog/shop.orders", "/reflections/a%2Fb.js/edit", "/queries/1?x=y", "/settings/tokens"} {
		reply := request(http.MethodGet, path)
		assert.Equal(t, http.StatusOK, reply.Code, path)
		assert.Contains(t, reply.Body.String(), `<div id="root">`, path)
		assert.Equal(t, "no-store", reply.Header().Get("Cache-Control"), path)
	}
}

func TestTheRestIsLeftToTheAPI(t *testing.T) {
	for _, path := range []string{
		"/api/v1/nothing", "/healthz", "/assets/missing.js", "/assets", "/assets/", "/index.html", "/assets/../index.html", "/../embed.go",
	} {
		assert.Equal(t, http.StatusNotFound, request(http.MethodGet, path).Code, path)
	}
	assert.Equal(t, http.StatusNotFound, request(http.MethodPost, "/").Code)
}

func TestThePageNamesOnlyEmbeddedFiles(t *testing.T) {
	links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(request(http.MethodGet, "/").Body.String(), -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		require.Regexp(t, `^/\w`, link[1])
		reply := request(http.MethodGet, link[1])
		assert.Equal(t, http.StatusOK, reply.Code, link[1])
		assert.Regexp(t, `^(text/javascript|text/css|image/svg)`, reply.Header().Get("Content-Type"), link[1])
	}
}

func TestEachPageHasItsOwnNonce(t *testing.T) {
	nonce := func() string {
		reply := request(http.MethodGet, "/")
		policy := reply.Header().Get("Content-Security-Policy")
		assert.Contains(t, policy, "default-src 'none'; script-src 'self';")
		assert.NotContains(t, policy, "unsafe")
		found := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)
		require.NotNil(t, found)
		assert.Contains(t, reply.Body.String(), `nonce="`+found[1]+`"`)
		return found[1]
	}
	assert.NotEqual(t, nonce(), nonce())
}
