package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/client"
)

func tokensCommand() *cobra.Command {
	return group("tokens", "Create, list and revoke named tokens", createToken(), listTokens(), revokeTokens())
}

func createToken() *cobra.Command {
	var grant client.Grant
	cmd, _ := withSession(&cobra.Command{Use: "create NAME", Short: "Create a token, and print it", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, s *session, args []string) error {
			grant.Name = args[0]
			secret, err := s.client.CreateToken(ctx, grant)
			if err != nil {
				return err
			}
			say(s.out, "%s", secret)
			say(s.status, "Created the %s token %s. Keep it now: it cannot be shown again.", grant.Role, printable(grant.Name))
			return nil
		})
	cmd.Flags().StringVar(&grant.Role, "role", "reader", "reader or admin")
	cmd.Flags().StringArrayVar(&grant.Namespaces, "namespace", nil, "limit a reader to this `namespace` (repeats)")
	cmd.Flags().StringVar(&grant.MaxStaleness, "max-staleness", "", "the `age` of answers that its queries accept, unless they say")
	cmd.Flags().StringVar(&grant.ExpiresIn, "expires-in", "", "its `lifetime`, such as 90d (default: until it is revoked)")
	completeFlag(cmd, "role", "reader", "admin")
	return cmd
}

func listTokens() *cobra.Command {
	columns := []client.Column{{Name: "name"}, {Name: "role"}, {Name: "namespaces"}, {Name: "max_staleness"}, {Name: "created"}, {Name: "expires"}}
	cmd, s := withSession(&cobra.Command{Use: "list", Short: "List the named tokens", Args: cobra.NoArgs},
		func(ctx context.Context, s *session, _ []string) error {
			tokens, err := s.client.Tokens(ctx)
			if err != nil {
				return err
			}
			rows := make([][]client.Cell, len(tokens))
			for i, t := range tokens {
				values := []any{t.Name, t.Role, t.Namespaces, t.MaxStaleness, t.Created.Truncate(time.Second), nil}
				if t.Expires != nil {
					values[len(values)-1] = t.Expires.Truncate(time.Second)
				}
				for _, value := range values {
					encoded, err := json.Marshal(value)
					if err != nil {
						return err
					}
					rows[i] = append(rows[i], client.Cell{RawMessage: encoded})
				}
			}
			return printRows(s, columns, rows)
		})
	s.format.register(cmd)
	return cmd
}

func revokeTokens() *cobra.Command {
	cmd, _ := withSession(&cobra.Command{Use: "revoke NAME...", Short: "Revoke tokens, and stop their statements", Args: cobra.MinimumNArgs(1)},
		func(ctx context.Context, s *session, names []string) error {
			for _, name := range names {
				if err := s.client.RevokeToken(ctx, name); err != nil {
					return err
				}
				say(s.out, "Revoked %s", printable(name))
			}
			return nil
		})
	return cmd
}
