package auth

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
)

// linkLifetime is how long a sign-in link waits to be opened.
const linkLifetime = time.Hour

// Links holds the codes of the console's sign-in links. A link is printed, so it
// ends up in logs and in a browser's history. It therefore carries no token, only
// a code that is exchanged for one, once. The zero value is ready for use.
type Links struct {
	// byDigest holds a link for each unused code.
	byDigest sync.Map
}

type link struct {
	token   string
	expires time.Time
}

// Issue returns a new code that stands for a token.
func (l *Links) Issue(token string, now time.Time) string {
	code := rand.Text()
	l.byDigest.Store(digest(code), link{token, now.Add(linkLifetime)})
	return code
}

// Redeem uses up a code, and returns its token.
func (l *Links) Redeem(code string, now time.Time) (string, error) {
	found, ok := l.byDigest.LoadAndDelete(digest(code))
	if !ok || now.After(found.(link).expires) {
		return "", fault.Errorf(fault.Unauthenticated, "this sign-in link has been used or has expired; a link works once, within an hour")
	}
	return found.(link).token, nil
}
