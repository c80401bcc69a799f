// Command flux-oracle answers with Flux's own libraries what a source's artifact holds,
// what a Kustomization builds from it, and what becomes of a text's variables.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	ssa "github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"krmkit.dev/tests/internal/lines"
)

// A request with a Kustomization asks for its objects, one with only a Source for the artifact's paths,
// one with a Stream for the objects that Flux reads in it, and any other for its Text with the Variables filled in.
type request struct {
	Source        *source
	Kustomization *unstructured.Unstructured
	ConfigMaps    []corev1.ConfigMap
	Secrets       []corev1.Secret
	Stream        string
	Text          string
	Variables     map[string]string
	Strict        bool
}

func main() {
	lines.Serve(func(r request) (any, error) {
		if r.Stream != "" {
			return ssa.ReadObjects(strings.NewReader(r.Stream))
		}
		if r.Source == nil {
			return envsubst.Eval(r.Text, func(name string) (string, bool) {
				value, isSet := r.Variables[name]
				return value, isSet || !r.Strict
			})
		}
		scratch, err := os.MkdirTemp("", "flux-oracle-")
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(scratch)
		root, err := r.Source.unpack(scratch)
		if err != nil {
			return nil, err
		}
		if r.Kustomization == nil {
			return pathsIn(root)
		}
		return build(root, r)
	})
}
