import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportFactory;

/** Serves Hive 2.3's metastore on a loopback port. Its own main listens on every address, and makes no tables for locks. */
class Hive2 {
  public static void main(String[] arguments) throws Exception {
    HiveConf conf = new HiveConf();
    TxnDbUtil.prepDb(conf);
    var handler = HiveMetaStore.newRetryingHMSHandler("test", conf, false);
    TTransportFactory transports = new TUGIContainingTransport.Factory();
    TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(new TUGIBasedProcessor<>(handler)).transportFactory(transports)).serve();
  }
}
