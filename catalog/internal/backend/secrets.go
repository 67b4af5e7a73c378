package backend

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/iceblink/iceblink/internal/fault"
)

var (
	variable    = regexp.MustCompile(`\$\{(\w+)\}`)
	secretKey   = regexp.MustCompile(`(?i)secret|token|password|credential|key|connection-string|authorization`)
	harmlessKey = regexp.MustCompile(`(?i)enabled$|expires-at|endpoint$|uri$`)
	// uriPassword finds the password of a URL or of a keyword/value connection string.
	uriPassword = regexp.MustCompile(`://[^:/@]*:(.+)@|password=([^&\s]+)`)
)

// maxSecrets bounds the memory for vended credentials, which keep coming.
const maxSecrets = 1024

// secrets are the strings that must not appear in an error.
type secrets struct {
	mu         sync.Mutex
	configured []string
	vended     []string
}

// Expand replaces each ${NAME} with that environment variable.
func Expand(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value, ok := os.LookupEnv(name)
		if !ok {
			err = fault.Errorf(fault.InvalidInput, "the environment variable %s is not set", name)
		}
		return value
	})
	return expanded, err
}

// expand applies Expand throughout a configuration, and notes its secrets.
func (s *secrets) expand(config *Config) (err error) {
	expand := func(text string) string {
		expanded, failed := Expand(text)
		err = cmp.Or(err, failed)
		return expanded
	}
	config.URI, config.Warehouse = expand(config.URI), expand(config.Warehouse)
	properties := make(map[string]string, len(config.Properties))
	for key, value := range config.Properties {
		properties[key] = expand(value)
	}
	config.Properties = properties
	s.configured = secretsIn(properties)
	for _, match := range uriPassword.FindAllStringSubmatch(config.URI, -1) {
		password := match[1] + match[2]
		decoded, _ := url.PathUnescape(password)
		s.configured = append(s.configured, password, decoded)
	}
	return err
}

func secretsIn(properties map[string]string) (found []string) {
	for key, value := range properties {
		if secretKey.MatchString(key) && !harmlessKey.MatchString(key) {
			// The part that counts in "id:secret" and "Bearer token" may be shown alone.
			found = append(found, value, url.QueryEscape(value), value[strings.LastIndexAny(value, ": ")+1:])
		}
	}
	return found
}

// learn notes the secrets among properties that a catalog handed out.
func (s *secrets) learn(properties map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secretsIn(properties) {
		if !slices.Contains(s.vended, secret) {
			s.vended = append(s.vended, secret)
		}
	}
	s.vended = s.vended[max(0, len(s.vended)-maxSecrets):]
}

// redact returns an error with err's text, less any secret. It wraps nothing
// that could show them again.
func (s *secrets) redact(err error) error {
	s.mu.Lock()
	all := slices.Concat(s.configured, s.vended)
	s.mu.Unlock()
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	text := err.Error()
	for _, secret := range all {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return redacted{text, errors.Is(err, fs.ErrNotExist), errors.Is(err, ErrNotApplied)}
}

type redacted struct {
	text                 string
	notExist, notApplied bool
}

func (r redacted) Error() string { return r.text }

func (r redacted) Is(target error) bool {
	return r.notExist && target == fs.ErrNotExist || r.notApplied && target == ErrNotApplied
}
