package main

import (
	"context"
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
	cmd, s := withSession(&cobra.Command{Use: "list", Short: "List the named tokens", Args: cobra.NoArgs},
		func(ctx context.Context, s *session, _ []string) error {
			tokens, err := s.client.Tokens(ctx)
			if err != nil {
				return err
			}
			var rows [][]any
			for _, t := range tokens {
				if t.Expires != nil {
					*t.Expires = t.Expires.Truncate(time.Second)
				}
				rows = append(rows, []any{t.Name, t.Role, t.Namespaces, t.MaxStaleness, t.Created.Truncate(time.Second), t.Expires})
			}
			return printValues(s, "name role namespaces max_staleness created expires", rows)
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
