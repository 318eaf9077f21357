package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

const completionTimeout = 2 * time.Second

// suggestion is a word for the shell to offer, and what it stands for.
type suggestion struct{ word, description string }

// suggester asks the server for the words that could follow what was typed.
type suggester func(s *session, typed string) []suggestion

// completeArgument completes an argument by its name in the command's Use line.
func (a *app) completeArgument(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if names := placeholders(cmd); len(args) < len(names) || strings.HasSuffix(cmd.Use, "...]") {
		switch strings.Trim(names[min(len(args), len(names)-1)], "[].") {
		case "HANDLE":
			return a.completeWith(handles)(cmd, args, typed)
		case "HANDOVER":
			return a.completeWith(handoverIDs)(cmd, args, typed)
		case "REVIEW":
			return a.completeWith(reviewIDs)(cmd, args, typed)
		case "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case "REF":
			return a.completeWith(numberRefs)(cmd, args, typed)
		case "NAME":
			return a.completeWith(connectionNames)(cmd, args, typed)
		case "OPERATION":
			return a.completeWith(operationIDs)(cmd, args, typed)
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag does not exist
	}
}

// completeWith offers nothing when the server cannot be asked.
func (a *app) completeWith(suggest suggester) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if s, err := a.connect(ctx); err == nil {
			for _, found := range suggest(s, typed) {
				if strings.HasPrefix(found.word, typed) && found.word == terminal.Quote(found.word) {
					words = append(words, cobra.CompletionWithDesc(found.word, terminal.Clean(found.description)))
				}
			}
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func numberRefs(s *session, typed string) (found []suggestion) {
	params := client.ListNumbersParams{Q: when(strings.HasPrefix(typed, "+"), digits(typed))}
	for _, n := range s.numbers(params, span{limit: maxPage}).values {
		for _, ref := range []string{e164(n.DisplayPhoneNumber), n.PhoneNumberID, n.ID} {
			if ref != "" && strings.HasPrefix(ref, typed) {
				found = append(found, suggestion{ref, cmp.Or(n.VerifiedName, n.Owner)})
				break
			}
		}
	}
	return found
}

func connectionNames(s *session, _ string) (found []suggestion) {
	for _, c := range s.connections(span{limit: maxPage}).values {
		found = append(found, suggestion{c.Name, string(c.State)})
	}
	return found
}

func operationIDs(s *session, _ string) (found []suggestion) {
	for _, op := range s.operations(client.ListOperationsParams{}, span{limit: 20}).values {
		found = append(found, suggestion{op.ID, kindOf(op) + ", " + string(op.State)})
	}
	return found
}

func (a *app) completeHandles(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		completeFlag(cmd, name, a.completeWith(handles))
	}
}

func handles(s *session, _ string) (found []suggestion) {
	for _, p := range s.people(span{limit: maxPage}).values {
		found = append(found, suggestion{p.Handle, statusOf(p)})
	}
	return found
}

func handoverIDs(s *session, _ string) (found []suggestion) {
	for _, h := range s.handovers(client.ListHandoversParams{}, span{limit: 20}).values {
		found = append(found, suggestion{h.ID, "to " + h.To + ", " + string(h.State)})
	}
	return found
}

func reviewIDs(s *session, _ string) (found []suggestion) {
	for _, r := range s.reviews(client.ListReviewsParams{}, span{limit: 20}).values {
		found = append(found, suggestion{r.ID, r.Name + ", " + string(r.State)})
	}
	return found
}
