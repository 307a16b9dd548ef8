package manual

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Line is one line of shell, with its continuations.
type Line struct {
	Text   string // without a comment
	Number int
	// Commands are the parts of its pipelines and lists: their words, unquoted
	// and without redirections.
	Commands [][]string
}

// Shell returns the lines of the page's sh blocks.
func (p Page) Shell() []Line {
	var lines []Line
	for _, block := range p.Blocks {
		if block.Language == "sh" {
			lines = append(lines, block.Shell()...)
		}
	}
	return lines
}

var (
	token      = regexp.MustCompile(`\\\n|\n|#.*|\d?[<>]+&?|[|&;()]+|(?:[^\s'"\\|&;<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+`)
	quoted     = regexp.MustCompile(`'([^']*)'|"((?:[^"\\]|\\.)*)"`)
	redirect   = regexp.MustCompile(`^\d?[<>]`)
	assignment = regexp.MustCompile(`^\w+=`)
)

// Shell splits the block as a shell would. It expands nothing, and knows no
// compound commands or here-documents.
func (b Block) Shell() []Line {
	var (
		lines      []Line
		commands   [][]string
		words      []string
		start, end int
		redirected bool
	)
	text := b.Text + "\n"
	for _, at := range token.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		if word == "\\\n" || word[0] == '#' {
			continue
		}
		switch {
		case word == "\n" || strings.ContainsAny(word[:1], "|&;()"):
			if words != nil {
				commands, words = append(commands, words), nil
			}
		case redirect.MatchString(word):
			redirected = true
		case redirected:
			redirected = false
		case words != nil || !assignment.MatchString(word):
			words = append(words, quoted.ReplaceAllString(word, "$1$2"))
		}
		if word != "\n" {
			end = at[1]
		} else if !strings.HasSuffix(text[:end], "|") && !strings.HasSuffix(text[:end], "&&") {
			if commands != nil {
				lines = append(lines, Line{text[start:end], b.Line + strings.Count(text[:start], "\n"), commands})
			}
			commands, start = nil, at[1]
		}
	}
	return lines
}

// Calls returns the arguments of each of the line's calls of a program.
func (l Line) Calls(program string) [][]string {
	var calls [][]string
	for _, words := range l.Commands {
		if path.Base(words[0]) == program {
			calls = append(calls, words[1:])
		}
	}
	return calls
}

var outside = regexp.MustCompile(`://|--server\b|\$|[\s=<>](/|~|\.\.)`)

// SelfContained reports whether the line needs only tsctl and the files of its
// directory: it names no address, variable or other path, and starts no server.
func (l Line) SelfContained() bool {
	for _, words := range l.Commands {
		if !slices.Contains([]string{"tsctl", "echo", "printf"}, words[0]) || slices.Contains(words, "serve") || slices.Contains(words, "mirror") {
			return false
		}
	}
	return l.Calls("tsctl") != nil && !outside.MatchString(strings.ReplaceAll(l.Text, " /*", ""))
}
