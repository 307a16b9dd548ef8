// Package kafka lets a table keep its log in a Kafka topic. After a blank
// import, the table option tablestore.log=kafka://HOST:PORT selects it.
//
// A program that lacks the import cannot open such a table, and is told so: it
// never reads the table without its log.
package kafka

import _ "github.com/tablestore/tablestore/internal/logstore/kafka" // registers the back end
