package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var errBadValue = errors.New("bad value")

// enumFlag adds a flag that takes, and completes, one of the given values.
func enumFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, values ...T) {
	e := &enumValue[T]{value: value}
	for _, v := range values {
		e.names = append(e.names, string(v))
	}
	cmd.Flags().Var(e, name, usage+": "+strings.Join(e.names, ", "))
	completeFlag(cmd, name, cobra.FixedCompletions(e.names, cobra.ShellCompDirectiveNoFileComp))
}

type enumValue[T ~string] struct {
	value *T
	names []string
}

func (e *enumValue[T]) String() string   { return string(*e.value) }
func (e *enumValue[T]) Type() string     { return "string" }
func (e *enumValue[T]) expected() string { return "one of " + strings.Join(e.names, ", ") }

func (e *enumValue[T]) Set(text string) error {
	if !slices.Contains(e.names, text) {
		return errBadValue
	}
	*e.value = T(text)
	return nil
}

// optionalFlag adds a string flag that tells an empty value from none.
func optionalFlag(cmd *cobra.Command, value **string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		*value = &text
		return nil
	})
}

// timeFlag adds a flag that takes a moment, a day in UTC, or a time ago.
func timeFlag(cmd *cobra.Command, value **time.Time, name, usage string) {
	v := timeValue{value}
	cmd.Flags().Var(v, name, usage+": "+v.expected())
}

type timeValue struct{ value **time.Time }

func (timeValue) String() string { return "" }
func (timeValue) Type() string   { return "time" }
func (timeValue) expected() string {
	return "2026-01-31, 2026-01-31T09:00:00Z or a time ago such as 24h"
}

func (v timeValue) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			*v.value = &t
			return nil
		}
	}
	ago, err := time.ParseDuration(text)
	if err != nil || ago < 0 {
		return errBadValue
	}
	*v.value = new(time.Now().Add(-ago))
	return nil
}

// readFromEnvironment lets PINWARD_<FLAG> stand in for each flag that cmd has
// so far. The variables are read only when the command runs, so --help never
// shows their values as defaults.
func (a *app) readFromEnvironment(cmd *cobra.Command) {
	var flags []*pflag.Flag
	cmd.Flags().VisitAll(func(f *pflag.Flag) { flags = append(flags, f) })
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, f := range flags {
			name := "PINWARD_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
			if text := a.getenv(name); text != "" && !f.Changed && f.Value.Set(text) != nil {
				return usageErrorf("%s takes %s", name, expected(f))
			}
		}
		return nil
	}
}
