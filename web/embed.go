package web

import (
	"bytes"
	"crypto/rand"
	"embed"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed all:dist
var dist embed.FS

//go:embed dist/index.html
var index []byte

// sections are the first segments of the routes in src/app/routes.tsx.
var sections = []string{"", "sql", "catalog", "reflections", "design", "queries", "advisor", "settings"}

// nonceMark is where index.html takes the nonce; vite.config.ts puts it there.
const nonceMark = "__CSP_NONCE__"

// policy lets the console load from and talk to its own server only. The nonce
// admits the style sheets that its libraries write at run time, and no script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-" + nonceMark + "'; img-src 'self' data:; " +
	"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the console's pages and files, and leaves every other request,
// one for a missing file too, to api.
func Handler(api http.Handler) http.Handler {
	files := gzhttp.GzipHandler(http.HandlerFunc(serveFile))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			api.ServeHTTP(w, r)
		case slices.Contains(sections, section):
			servePage(w)
		case section != "index.html" && isFile("dist"+r.URL.Path):
			files.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

func isFile(name string) bool {
	info, err := fs.Stat(dist, name)
	return err == nil && !info.IsDir()
}

func servePage(w http.ResponseWriter) {
	nonce := rand.Text()
	secure(w.Header(), nonce)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(bytes.ReplaceAll(index, []byte(nonceMark), []byte(nonce))) // A client that is gone cannot be told.
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	secure(w.Header(), rand.Text())
	if strings.HasPrefix(r.URL.Path, "/assets/") {
		// These names hold a hash of the contents.
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, dist, "dist"+r.URL.Path)
}

func secure(header http.Header, nonce string) {
	header.Set("Content-Security-Policy", strings.Replace(policy, nonceMark, nonce, 1))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
}
