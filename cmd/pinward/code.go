package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) codeCommand() *cobra.Command {
	return group("code", "Prove who holds a number, with a code by SMS or call", a.codeRequest(), a.codeEnter())
}

func (a *app) codeRequest() *cobra.Command {
	var withToken bool
	body := client.CodeRequest{Method: client.CodeRequestMethodSms}
	cmd := a.clientCommand("request REF", "Have Meta send a verification code", func(s *session) error {
		if err := s.askMetaToken(withToken); err != nil {
			return err
		}
		return s.requestCode(s.args[0], body).show(s, func(n client.Number) terminal.Card {
			card := terminal.Card{Title: numberTitle(n)}
			s.addCodeSteps(&card, n)
			return card
		})
	})
	cmd.Long = cmd.Short + `.

A new code voids the last, so a number has one outstanding at a time.`
	enumFlag(cmd, &body.Method, "method", "how it is sent", client.CodeRequestMethodSms, client.CodeRequestMethodVoice)
	cmd.Flags().StringVar(&body.Language, "language", "en_US", "the `LANGUAGE` of the message or call")
	cmd.Flags().BoolVar(&body.Replace, "replace", false, "void the outstanding code; for whoever requested it, or the owner")
	metaTokenFlag(cmd, &withToken)
	return cmd
}

func (a *app) codeEnter() *cobra.Command {
	var (
		withToken bool
		w         waiter
	)
	cmd := a.clientCommand("enter REF", "Enter a verification code, and follow the register that waited for it", func(s *session) error {
		if pinShaped.MatchString(strings.ReplaceAll(s.args[0], "-", "")) {
			return usageErrorf("REF looks like the code, which is read from a hidden prompt or standard input")
		}
		// Asked first, since the register may be over by the time the code is answered.
		before := read[client.Number](s.api.GetNumberWithResponse(s.ctx, s.args[0]))
		if before.err != nil {
			return before.err
		}
		if err := s.askMetaToken(withToken); err != nil {
			return err
		}
		var code string
		if err := s.askSecret("Code from the SMS or call", &code); err != nil {
			return err
		}
		entered := s.enterCode(s.args[0], code)
		if entered.err != nil {
			return entered.err
		}
		if id := cmp.Or(entered.value.OpenOperation, before.value.OpenOperation); id != "" {
			if r := s.operation(id); r.err != nil || r.value.Kind == client.OperationKindRegister {
				return w.begin(s).attend(r)
			}
		}
		return entered.show(s, s.numberCard)
	})
	cmd.Long = cmd.Short + `.

The code is read from a hidden prompt or standard input, with or without its
hyphen. With --with-token the token comes first. The code is not the PIN.`
	metaTokenFlag(cmd, &withToken)
	w.flags(cmd)
	return cmd
}

func (s *session) requestCode(ref string, body client.CodeRequest) reply[client.Number] {
	body.AccessToken = s.metaToken
	return read[client.Number](s.api.RequestCodeWithResponse(s.ctx, ref, &client.RequestCodeParams{IdempotencyKey: uuid.NewString()}, body))
}

func (s *session) enterCode(ref, code string) reply[client.Number] {
	r := read[client.Number](s.api.EnterCodeWithResponse(s.ctx, ref, client.CodeEntry{Code: code, AccessToken: s.metaToken}))
	if r.err == nil {
		s.term.Note("Meta accepted the code")
	}
	return r
}

func needsCode(op client.Operation) bool {
	return op.State == client.OperationStateWaiting && op.WaitingFor == client.OperationWaitingForCode
}

func outstanding(code client.OutstandingCode) string {
	return when(code.Method != "", "requested by "+code.RequestedBy+", by "+code.Method+"; good until "+soon(code.ExpiresAt))
}

// addCodeSteps adds the commands that prove who holds n.
func (s *session) addCodeSteps(card *terminal.Card, n client.Number) {
	step := func(why, verb string) string {
		args := []string{"code", verb, s.refOf(n)}
		if s.metaToken != "" {
			args = append(args, "--with-token")
		}
		return s.advise(why, args...)
	}
	enter := step("asks for the code", "enter")
	card.Add("Contact", n.CodeContact)
	if sent := outstanding(n.OutstandingCode); sent != "" {
		card.Add("Code", sent)
		card.Add("Next", enter)
		return
	}
	card.Add("Next", step("by SMS; add --method voice for a call", "request"))
	card.Add("Then", enter)
}

// errLater is a person's choice to leave an operation waiting.
var errLater = errors.New("left for later")

// attend is finish, except that it asks the person at the terminal for the
// code that a register waits for.
func (w *waiter) attend(r reply[client.Operation]) error {
	for r.err == nil && w.term.Interactive() {
		if r = w.follow(r); r.err != nil || !needsCode(r.value) {
			break
		}
		w.note(r.value.Detail)
		err := w.prove(r.value.Number)
		if f, ok := errors.AsType[*failure](err); ok && w.ctx.Err() == nil {
			w.alert(f)
		} else if err != nil {
			break
		}
		w.begin(w.session) // a person's time is not the operation's
		r = w.operation(r.value.ID)
	}
	if r.err != nil {
		return r.err
	}
	return w.finish(r)
}

// prove has a code sent, unless one is outstanding, and enters it.
func (s *session) prove(number string) error {
	r := read[client.Number](s.api.GetNumberWithResponse(s.ctx, number))
	if r.err != nil {
		return errLater
	}
	if r.value.OutstandingCode.Method == "" {
		method, err := s.askMethod()
		if err != nil {
			return err
		}
		if r = s.requestCode(number, client.CodeRequest{Method: method}); r.err != nil {
			return r.err
		}
	}
	s.term.Note("A code was " + outstanding(r.value.OutstandingCode))
	code, err := s.term.Secret(s.ctx, "Code, or Enter to leave it for later")
	if err != nil || code == "" {
		return errLater
	}
	return s.enterCode(number, code).err
}

// askMethod has no default, so that the end of the input sends nothing.
func (s *session) askMethod() (client.CodeRequestMethod, error) {
	for {
		answer, err := s.term.Ask(s.ctx, "Send the code by sms or voice? Enter leaves it for later")
		if err != nil || answer == "" {
			return "", errLater
		}
		if method := client.CodeRequestMethod(strings.ToLower(answer)); method.Valid() {
			return method, nil
		}
	}
}
