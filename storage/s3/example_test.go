package s3_test

import (
	"context"
	"fmt"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/storage/s3"
)

// It needs a bucket, so it is compiled and not run.
func ExampleNew() {
	ctx, client := context.Background(), awss3.New(awss3.Options{Region: "eu-west-1"})
	table, err := tarn.Open(ctx, "s3://lake/sales", nil)
	fmt.Println(table, err)
	table, err = tarn.Open(ctx, "s3://lake/sales", &tarn.Options{Store: s3.New(client, "lake", "sales", nil)})
	fmt.Println(table, err)
}
