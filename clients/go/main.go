// Command foldry-go compiles files on a Foldry server in one streamed batch.
//
//	foldry-go -server HOST:PORT -o DIR [-spec NAME=VALUE]... [-bind FIELD=VALUE]... FILE...
package main

//go:generate buf generate

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "foldry-go/gen/foldry/v1"
)

// compileBatch sends the jobs and calls handle with each whole result as it finishes.
func compileBatch(ctx context.Context, client pb.CompilerServiceClient, jobs []*pb.Job,
	handle func(*pb.Result)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.CompileBatch(ctx)
	if err != nil {
		return err
	}
	// Write while reading: the server stops reading from a client that leaves its results.
	go func() {
		defer stream.CloseSend()
		for _, job := range jobs {
			if stream.Send(&pb.CompileBatchRequest{Jobs: []*pb.Job{job}}) != nil {
				return // Recv reports the cause.
			}
		}
	}()

	artifacts, signatures := map[uint64][]byte{}, map[uint64][]byte{}
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, chunk := range response.Chunks {
			artifacts[chunk.Id] = append(artifacts[chunk.Id], chunk.Artifact...)
			signatures[chunk.Id] = append(signatures[chunk.Id], chunk.Signature...)
		}
		for _, result := range response.Results {
			result.Artifact = append(artifacts[result.Id], result.Artifact...)
			if signature := signatures[result.Id]; len(signature) > 0 {
				result.Signature = &pb.Signature{}
				if err := proto.Unmarshal(signature, result.Signature); err != nil {
					return err
				}
			}
			delete(artifacts, result.Id)
			delete(signatures, result.Id)
			handle(result)
		}
	}
}

// save writes a result's artifact under a temporary name first, so no half-written file is left.
func save(result *pb.Result, path string) error {
	if result.Error != nil {
		return errors.New(result.Error.Message)
	}
	temporary := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, result.Artifact, 0o666); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// pairsFlag defines a repeatable NAME=VALUE flag.
func pairsFlag(name, usage string) map[string]string {
	pairs := map[string]string{}
	flag.Func(name, usage, func(pair string) error {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return errors.New("write it as NAME=VALUE")
		}
		pairs[key] = value
		return nil
	})
	return pairs
}

func run() error {
	server := flag.String("server", os.Getenv("FOLDRY_SERVER"), "the server's `HOST:PORT`")
	folder := flag.String("o", "", "the `folder` that gets one file an input, under its name")
	options := &pb.Options{
		Spec: pairsFlag("spec", "a specialisation constant, as `NAME=VALUE`"),
		Bind: pairsFlag("bind", "a field or scalar, as `NAME=VALUE`"),
	}
	flag.Parse()
	files := flag.Args()
	if *server == "" || *folder == "" || len(files) == 0 {
		return errors.New("give -server, -o and at least one file; see -help")
	}

	var jobs []*pb.Job
	var failures []error
	names := map[string]bool{}
	for id, file := range files {
		source, err := os.ReadFile(file)
		if err == nil && names[filepath.Base(file)] {
			err = fmt.Errorf("%s: an earlier input has the same name", file)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		names[filepath.Base(file)] = true
		jobs = append(jobs, &pb.Job{
			Id:    uint64(id),
			Input: &pb.Job_Source{Source: source},
			Task:  &pb.Job_Options{Options: options},
		})
	}
	if err := os.MkdirAll(*folder, 0o777); err != nil {
		return err
	}

	connection, err := grpc.NewClient(*server,
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	ctx := context.Background()
	if token := os.Getenv("FOLDRY_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	err = compileBatch(ctx, pb.NewCompilerServiceClient(connection), jobs, func(result *pb.Result) {
		file := files[result.Id]
		if err := save(result, filepath.Join(*folder, filepath.Base(file))); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", file, err))
			return
		}
		fmt.Printf("%s: %d bytes, %s\n", file, len(result.Artifact), result.Tier)
	})
	return errors.Join(append(failures, err)...)
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
