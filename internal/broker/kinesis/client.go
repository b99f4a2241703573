package kinesis

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/smithy-go/logging"

	"github.com/tarn/tarn/internal/errs"
)

const requestTimeout = time.Minute

func (b *Broker) configure(region, endpoint string) error {
	// Credentials are renewed early, so that none expires during a slow request.
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 3 * time.Minute }
	c, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(awshttp.NewBuildableClient()), config.WithLogger(logging.Nop{}),
		config.WithRegion(region), config.WithDefaultRegion("us-east-1"), config.WithCredentialsCacheOptions(renewEarly))
	if err != nil {
		return err
	}
	transport := c.HTTPClient.(*awshttp.BuildableClient).GetTransport() // with the user's AWS_CA_BUNDLE
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = shardsAtOnce, shardsAtOnce
	b.disconnect = transport.CloseIdleConnections
	b.client = kinesis.NewFromConfig(c, func(o *kinesis.Options) {
		if endpoint == "" && o.BaseEndpoint == nil {
			endpoint = os.Getenv("AWS_ENDPOINT")
		}
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the SDK's retries would not keep to a shard's limits
		o.Credentials = &plainCredentials{CredentialsProvider: o.Credentials}
		o.HTTPClient = datedClient{transport, b.clock}
	})
	return nil
}

// datedClient shows every answer's date to the clock.
type datedClient struct {
	transport *http.Transport
	clock     *clock
}

func (c datedClient) Do(request *http.Request) (*http.Response, error) {
	answer, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		c.clock.observe(date)
	}
	return answer, nil
}

// plainCredentials keeps what a source of credentials answers from passing for the stream's answer, or showing a secret.
type plainCredentials struct {
	aws.CredentialsProvider
	hasWorked atomic.Bool
}

func (p *plainCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := p.CredentialsProvider.Retrieve(ctx)
	if err == nil {
		p.hasWorked.Store(true)
		return credentials, nil
	}
	reason := errs.WithoutProcessOutput(err)
	if p.hasWorked.Load() {
		return credentials, errors.New("the AWS credentials could not be renewed: " + reason)
	}
	return credentials, &refusal{code: noCredentials, message: reason + "; set AWS_PROFILE or AWS_ACCESS_KEY_ID"}
}
