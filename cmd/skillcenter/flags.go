package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// variableOf is the environment variable of a flag: --data-dir is SC_DATA_DIR.
func variableOf(flag string) string {
	return "SC_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// variable is an environment variable without the white space that a file of them may leave round it.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// fromEnvironment sets each flag that was not given from its variable, and lists those that it set.
func fromEnvironment(flags *pflag.FlagSet) (set []string, err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		value := variable(variableOf(f.Name))
		if err != nil || f.Changed || value == "" || f.Name == "help" {
			return
		}
		if bad := flags.Set(f.Name, value); bad != nil {
			err = usagef("%s: %v", variableOf(f.Name), bad)
		}
		set = append(set, f.Name)
	})
	return set, err
}

// commaList splits a list, forgiving spaces and empty items.
func commaList(items ...string) []string {
	return strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// choice is a flag with a fixed set of values.
type choice struct {
	value   string
	choices []string
}

// choiceFlag adds a choice whose default is the first.
func choiceFlag(cmd *cobra.Command, name, usage string, choices ...string) *choice {
	c := &choice{choices[0], choices}
	cmd.Flags().Var(c, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.choices, "|") }

func (c *choice) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(c.choices, text) {
		return errors.New("use one of " + strings.Join(c.choices, ", "))
	}
	c.value = text
	return nil
}

// byteSize is a flag that takes a size such as 512MiB.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	size, units := float64(*b), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return strconv.FormatFloat(math.Round(size*10)/10, 'f', -1, 64) + units[0]
}

func (b *byteSize) Set(text string) error {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := map[string]float64{
		"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}[strings.TrimSuffix(strings.ToLower(text[len(digits):]), "b")]
	count, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if size := count * unit; err == nil && size >= 1 && size < math.MaxInt64 {
		*b = byteSize(size)
		return nil
	}
	return errors.New("use a size above zero, such as 512MiB or 2GB")
}

// labels is a flag that takes KEY=VALUE, repeatedly. A value may hold commas.
type labels map[string]string

func (l labels) String() string { return "" }
func (l labels) Type() string   { return "KEY=VALUE" }

func (l labels) Set(text string) error {
	key, value, found := strings.Cut(text, "=")
	if !found || key == "" {
		return errors.New("use KEY=VALUE")
	}
	if _, twice := l[key]; twice {
		return fmt.Errorf("the key %q is given twice", key)
	}
	l[key] = value
	return nil
}

// logFlags adds the logging flags, and returns what makes their logger.
func logFlags(cmd *cobra.Command) func(io.Writer) *slog.Logger {
	format := choiceFlag(cmd, "log-format", "how logs are written to stderr", "text", "json")
	level := choiceFlag(cmd, "log-level", "the least that is logged", "info", "debug", "warn", "error")
	return func(w io.Writer) *slog.Logger {
		levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
		opts := &slog.HandlerOptions{Level: levels[level.value]}
		if format.value == "json" {
			return slog.New(slog.NewJSONHandler(w, opts))
		}
		return slog.New(slog.NewTextHandler(w, opts))
	}
}
