// An overlay adds this file to a package that runs Ginkgo. It declares no name that could clash with
// the package's own.

package PACKAGE

import (
	verdiktJSON "encoding/json"
	verdiktFlag "flag"
	verdiktOS "os"

	verdiktGinkgo "github.com/onsi/ginkgo/v2"
)

func init() {
	const variable = "VERDIKT_GINKGO"
	// A package may get several copies, one for each file that runs the specs.
	if verdiktFlag.Lookup(variable) != nil {
		return
	}
	verdiktFlag.Bool(variable, false, "set by verdikt's probe")

	// Ginkgo's flags come in a file, as they differ by package, and `go test` gives all the same ones.
	if path := verdiktOS.Getenv(variable); path != "" {
		var flags map[string]map[string]string
		text, err := verdiktOS.ReadFile(path)
		if err == nil {
			err = verdiktJSON.Unmarshal(text, &flags)
		}
		for name, value := range flags["IMPORT_PATH"] {
			if err == nil {
				err = verdiktFlag.Set("ginkgo."+name, value)
			}
		}
		if err != nil {
			panic(err)
		}
	}

	type object = map[string]interface{}
	type description struct {
		Texts     []string `json:"texts"`
		File      string   `json:"file"`
		Line      int      `json:"line"`
		Node      string   `json:"node,omitempty"`
		State     string   `json:"state,omitempty"`
		Ms        float64  `json:"ms,omitempty"`
		IsRetried bool     `json:"is_retried,omitempty"`
		Output    string   `json:"output,omitempty"`
		Failure   object   `json:"failure,omitempty"`
		Blocks    []int    `json:"blocks,omitempty"`
		IsOrdered bool     `json:"is_ordered,omitempty"`
		Labels    []string `json:"labels,omitempty"`
		Suite     string   `json:"suite,omitempty"`
	}
	// Taken now, as a spec may replace it.
	stdout := verdiktOS.Stdout
	send := func(kind string, value interface{}) {
		line, _ := verdiktJSON.Marshal(value)
		stdout.WriteString("\n#verdikt {\"" + kind + "\":" + string(line) + "}\n")
	}
	identify := func(spec verdiktGinkgo.SpecReport) description {
		texts := append(append([]string{}, spec.ContainerHierarchyTexts...), spec.LeafNodeText)
		return description{Texts: texts, File: spec.FileName(), Line: spec.LineNumber()}
	}
	describe := func(spec verdiktGinkgo.SpecReport) description {
		described := identify(spec)
		described.Node, described.State = spec.LeafNodeType.String(), spec.State.String()
		described.Ms, described.Output = spec.RunTime.Seconds()*1000, spec.CapturedGinkgoWriterOutput
		described.IsRetried = spec.NumAttempts > 1 && spec.MaxFlakeAttempts > 0
		if failure := spec.Failure; !failure.IsZero() {
			described.Failure = object{
				"message": failure.Message, "panic": failure.ForwardedPanic, "node": failure.FailureNodeType.String(),
				"file": failure.Location.FileName, "line": failure.Location.LineNumber,
				"stack": failure.Location.FullStackTrace,
			}
		}
		return described
	}
	isDryRun := func() bool {
		config, _ := verdiktGinkgo.GinkgoConfiguration()
		return config.DryRun
	}

	verdiktGinkgo.ReportBeforeEach(func(spec verdiktGinkgo.SpecReport) {
		if !isDryRun() {
			send("start", identify(spec))
		}
	})
	verdiktGinkgo.ReportAfterEach(func(spec verdiktGinkgo.SpecReport) {
		if !isDryRun() {
			send("end", describe(spec))
		}
	})
	verdiktGinkgo.ReportAfterSuite("verdikt", func(report verdiktGinkgo.Report) {
		// Go's cache of results notes only the variables that are read during a test.
		verdiktOS.Getenv(variable)
		isCut := report.SuiteConfig.FailFast || len(report.SpecialSuiteFailureReasons) > 0
		for _, spec := range report.SpecReports {
			isSpec := spec.LeafNodeType.String() == "It"
			isCut = isCut || spec.State.String() == "aborted"
			if !isSpec && spec.Failed() {
				send("end", describe(spec))
			} else if isSpec && isDryRun() {
				found := describe(spec)
				for _, place := range spec.ContainerHierarchyLocations {
					if place.FileName == spec.FileName() {
						found.Blocks = append(found.Blocks, place.LineNumber)
					}
				}
				found.Suite, found.IsOrdered = report.SuiteDescription, spec.IsInOrderedContainer
				found.Labels = append(append([]string{}, report.SuiteLabels...), spec.Labels()...)
				send("found", found)
			}
		}
		send("done", object{
			"has_stopped": isCut && !report.SuiteSucceeded, "is_focused": report.SuiteHasProgrammaticFocus,
		})
	})
}
