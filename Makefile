# Everything that these targets install goes in .tools, which git ignores.
TOOLS := $(CURDIR)/.tools
PYTHON := $(TOOLS)/venv/bin/python
GOLANGCI_LINT := 2.12.2
VEGA_DATASETS := 3.3.1
DELTA_SPARK := 4.4.0
MINIO := 2025.01.20.14.49.07
AZURITE := 3.35.0
KINESALITE := 3.3.3
FAKE_GCS := v1.56.1
HADOOP := 3.4.2
DUCKDB_JDBC := 1.5.5.0
ICEBERG := 1.12.0
KAFKA := 4.3.1
DEBEZIUM := 3.7.1.Final
POSTGRESQL := 18.6
HIVE := 4.0.1
MOTO := 5.2.5
PYICEBERG := 0.12.0
UNITY_CLIENT := 0.7.0
PLAYWRIGHT := 1.64.0
RUN ?= .
KILLS ?= 1000
SEED ?= 0
FUZZTIME ?= 10m
CORPUS ?= ../shared/conformance
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist test race linters lint interop soak fuzz conformance bench bench-scale spark-answers binaries peers servers kafka browser

test:
	TARN_TEST_ALL=1 go test ./...

dist:
	release/build.sh dist $(PLATFORMS)

race:
	go test -race $(if $(SHORT),$$(go list ./... | grep -Ev '/(bench|cmd)/|/(cli|sql|sqldriver|release|s3|azure|gcs|hdfs|glue)$$'),./...)

linters: $(TOOLS)/golangci-lint-$(GOLANGCI_LINT) $(TOOLS)/venv/installed

# The linter's findings, and under -trimpath cgo's output, name the files of the checkout that cached them first.
# So each checkout has its own findings, and an idle compiler flag gives it its own cgo output.
CHECKOUT = $(firstword $(shell pwd | cksum))
lint: linters
	GOLANGCI_LINT_CACHE="$$(go env GOCACHE)-lint/$(CHECKOUT)" GOFLAGS="$$(go env GOFLAGS) -gcflags=./internal/sql/duckdb=-D=$(CHECKOUT)" \
		$(TOOLS)/golangci-lint/bin/golangci-lint run
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

servers: $(addprefix $(TOOLS)/,azurite-$(AZURITE) kinesalite-$(KINESALITE) fake-gcs-server-$(FAKE_GCS) hadoop-$(HADOOP))
servers: $(addprefix $(TOOLS)/,hive-$(HIVE) moto-$(MOTO)-$(PYICEBERG) unity-client-$(UNITY_CLIENT) iceberg-rest-$(ICEBERG) duckdb-jdbc-$(DUCKDB_JDBC))

interop: binaries peers $(if $(SHORT),,servers kafka browser)
	go test -tags interop -count 1 -timeout 2h $(if $(SHORT),-short) -v -run '$(RUN)' ./interop

soak: $(TOOLS)/minio-$(MINIO)
	go test -tags interop -count 1 -timeout 1h -v -run StoreSoak ./interop -kills $(KILLS) -seed $(SEED)

# Each target in turn. An input that fails is saved in its package's testdata, as a test.
fuzz:
	for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep ^Fuzz); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x $$package || exit; \
		done; \
	done

# The corpus is public test tables, which are kept outside the repository.
conformance: binaries $(TOOLS)/venv/installed
	$(PYTHON) $(CORPUS)/check.py -- $(TOOLS)/bin/tarn
	$(PYTHON) $(CORPUS)/check.py -- $(PYTHON) $(CURDIR)/scripts/read_by_sql.py $(TOOLS)/bin/tarn

bench: binaries peers kafka $(TOOLS)/tpch/lineitem.parquet
	SPARK_LOCAL_IP=127.0.0.1 $(PYTHON) bench/run.py $(TOOLS) '$(RUN)'

# It needs 25 GB of disk, and 16 GB of memory to shuffle its inputs.
bench-scale: binaries $(TOOLS)/venv/installed
	$(PYTHON) bench/scale.py $(TOOLS)

spark-answers: peers
	SPARK_LOCAL_IP=127.0.0.1 $(PYTHON) scripts/spark_answers.py internal/expr/testdata 2> $(TOOLS)/spark_answers.log
	SPARK_LOCAL_IP=127.0.0.1 $(PYTHON) scripts/spark_queries.py internal/sql/testdata 2>> $(TOOLS)/spark_answers.log

# Spark needs Java 17 or later, and its Delta jars come through Maven.
peers: $(TOOLS)/venv/installed $(TOOLS)/vega-datasets-$(VEGA_DATASETS) $(TOOLS)/delta-spark-$(DELTA_SPARK) $(TOOLS)/iceberg-spark-$(ICEBERG) $(TOOLS)/minio-$(MINIO)

kafka: $(TOOLS)/kafka-$(KAFKA)-$(DEBEZIUM) $(TOOLS)/postgresql-$(POSTGRESQL)

browser: $(TOOLS)/playwright-$(PLAYWRIGHT)
	@command -v chromium > /dev/null || { echo 'The tests of the web pages need chromium on the PATH: apt-get install chromium'; exit 1; }

binaries:
	go build -o $(TOOLS)/bin/ ./cmd/tarn ./bench/worker ./bench/queries ./bench/latency ./bench/feed

$(TOOLS)/venv/installed: requirements.txt
	python3 -m venv $(TOOLS)/venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r requirements.txt
	touch $@

$(TOOLS)/golangci-lint-$(GOLANGCI_LINT):
	rm -rf $(TOOLS)/golangci-lint
	micromamba create --yes --quiet --prefix $(TOOLS)/golangci-lint --override-channels --channel conda-forge golangci-lint=$(GOLANGCI_LINT)
	touch $@

$(TOOLS)/vega-datasets-$(VEGA_DATASETS):
	mkdir -p $(TOOLS)/vega-datasets
	cd $(TOOLS)/vega-datasets && npm pack --silent vega-datasets@$(VEGA_DATASETS) && tar xzf vega-datasets-$(VEGA_DATASETS).tgz --strip-components 1
	touch $@

$(TOOLS)/tpch/lineitem.parquet: | $(TOOLS)/venv/installed
	$(TOOLS)/venv/bin/tpchgen-cli parquet --scale-factor 1 --tables lineitem --output-dir $(TOOLS)/tpch

$(TOOLS)/delta-spark-$(DELTA_SPARK):
	rm -rf $(TOOLS)/jars
	for name in delta-spark_4.1_2.13 delta-storage; do \
		mvn --quiet --batch-mode dependency:copy -Dartifact=io.delta:$$name:$(DELTA_SPARK) -DoutputDirectory=$(TOOLS)/jars || exit; \
	done
	touch $@

$(TOOLS)/iceberg-spark-$(ICEBERG):
	rm -rf $(TOOLS)/iceberg-spark
	mvn --quiet --batch-mode dependency:copy -Dartifact=org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:$(ICEBERG) -DoutputDirectory=$(TOOLS)/iceberg-spark
	touch $@

$(TOOLS)/iceberg-rest-$(ICEBERG):
	rm -rf $(TOOLS)/iceberg-rest
	mvn --quiet --batch-mode --file interop/iceberg/pom.xml dependency:copy-dependencies -Diceberg=$(ICEBERG) -Dhadoop=$(HADOOP) \
		-DincludeScope=runtime -DoutputDirectory=$(TOOLS)/iceberg-rest
	touch $@

$(TOOLS)/duckdb-jdbc-$(DUCKDB_JDBC):
	rm -rf $(TOOLS)/duckdb-jdbc
	mvn --quiet --batch-mode dependency:copy -Dartifact=org.duckdb:duckdb_jdbc:$(DUCKDB_JDBC) -DoutputDirectory=$(TOOLS)/duckdb-jdbc
	touch $@

$(TOOLS)/minio-$(MINIO):
	rm -rf $(TOOLS)/minio
	micromamba create --yes --quiet --prefix $(TOOLS)/minio --override-channels --channel conda-forge minio-server=$(MINIO)
	touch $@

$(TOOLS)/azurite-$(AZURITE):
	mkdir -p $(TOOLS)/azurite
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix $(TOOLS)/azurite azurite@$(AZURITE)
	touch $@

# moto will not do, since it copies or moves a shard's records to its children.
$(TOOLS)/kinesalite-$(KINESALITE):
	mkdir -p $(TOOLS)/kinesalite
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix $(TOOLS)/kinesalite kinesalite@$(KINESALITE)
	touch $@

$(TOOLS)/hive-$(HIVE):
	rm -rf $(TOOLS)/hive
	mvn --quiet --batch-mode --file interop/hive/pom.xml dependency:copy-dependencies -Dhive=$(HIVE) -Dhadoop=$(HADOOP) \
		-DincludeScope=runtime -DoutputDirectory=$(TOOLS)/hive/lib
	cd $(TOOLS)/hive && tar xzf lib/*.tar.gz --strip-components 1 apache-hive-metastore-$(HIVE)-bin/scripts && rm lib/*.tar.gz
	touch $@

# Glue's emulator and the clients of metastores are apart from the other peers, so that their pins do not bind those.
$(TOOLS)/moto-$(MOTO)-$(PYICEBERG):
	rm -rf $(TOOLS)/moto
	python3 -m venv $(TOOLS)/moto
	$(TOOLS)/moto/bin/python -m pip install --quiet --disable-pip-version-check 'moto[glue]==$(MOTO)' flask flask-cors 'pyiceberg[glue,hive,pyarrow]==$(PYICEBERG)'
	touch $@

$(TOOLS)/unity-client-$(UNITY_CLIENT):
	rm -rf $(TOOLS)/unity-client
	python3 -m venv $(TOOLS)/unity-client
	$(TOOLS)/unity-client/bin/python -m pip install --quiet --disable-pip-version-check unitycatalog-client==$(UNITY_CLIENT)
	touch $@

$(TOOLS)/playwright-$(PLAYWRIGHT): | $(TOOLS)/venv/installed
	$(PYTHON) -m pip install --quiet --disable-pip-version-check playwright==$(PLAYWRIGHT)
	touch $@

$(TOOLS)/fake-gcs-server-$(FAKE_GCS):
	GOBIN=$(TOOLS)/bin go install github.com/fsouza/fake-gcs-server@$(FAKE_GCS)
	touch $@

# The minicluster jar holds the real name node and data node.
$(TOOLS)/hadoop-$(HADOOP):
	rm -rf $(TOOLS)/hadoop
	for jar in $(foreach part,api runtime minicluster,org.apache.hadoop:hadoop-client-$(part):$(HADOOP)) \
		org.slf4j:slf4j-api:1.7.36 org.slf4j:slf4j-reload4j:1.7.36 ch.qos.reload4j:reload4j:1.2.22 commons-logging:commons-logging:1.3.0; do \
		mvn --quiet --batch-mode dependency:copy -Dartifact=$$jar -DoutputDirectory=$(TOOLS)/hadoop || exit; \
	done
	touch $@

$(TOOLS)/kafka-$(KAFKA)-$(DEBEZIUM):
	rm -rf $(TOOLS)/kafka
	mvn --quiet --batch-mode --file interop/kafka/pom.xml dependency:copy-dependencies -Dkafka=$(KAFKA) -Ddebezium=$(DEBEZIUM) \
		-DincludeScope=runtime -DoutputDirectory=$(TOOLS)/kafka
	touch $@

$(TOOLS)/postgresql-$(POSTGRESQL):
	rm -rf $(TOOLS)/postgresql
	micromamba create --yes --quiet --prefix $(TOOLS)/postgresql --override-channels --channel conda-forge postgresql=$(POSTGRESQL)
	touch $@
