package auth_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/fault"
)

func TestALinkWorksOnceWithinAnHour(t *testing.T) {
	var links auth.Links
	now := time.Now()
	prompt, late := links.Issue("secret", now), links.Issue("secret", now)
	assert.NotContains(t, prompt, "secret")

	token, err := links.Redeem(prompt, now.Add(59*time.Minute))
	require.NoError(t, err)
	assert.Equal(t, "secret", token)

	for _, code := range []string{prompt, "", "secret"} {
		_, err = links.Redeem(code, now)
		assert.Equal(t, fault.Unauthenticated, fault.CodeOf(err), code)
	}
	_, err = links.Redeem(late, now.Add(61*time.Minute))
	assert.Equal(t, fault.Unauthenticated, fault.CodeOf(err))
}
