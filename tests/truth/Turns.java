import java.nio.MappedByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Turns STATE GUARD WAIT [virtual|pertask]: eight threads take turns to wait 4 ms in askBank.
 * The first word of STATE is how much shorter that is in percent, and the second counts the turns. */
public class Turns {
    static final Object monitor = new Object(), nobody = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final Semaphore slots = new Semaphore(2);
    static ExecutorService workers, perTask;
    static MappedByteBuffer state;
    static volatile long sink;

    static void compute() {
        long s = 1;
        for (int i = 0; i < 300_000; i++)
            s = (s * 31 + i) ^ (s >> 3);
        sink = s;
    }

    static void askBank(String how) throws InterruptedException {
        long ms = 4 * (100 - state.getLong(0)) / 100;
        if (how.equals("sleep")) {
            Thread.sleep(ms);
        } else if (how.equals("park")) {
            LockSupport.parkNanos(ms * 1_000_000);
        } else {
            synchronized (nobody) {
                nobody.wait(ms);
            }
        }
    }

    static synchronized void count() {
        state.putLong(8, state.getLong(8) + 1);
    }

    static void pay(String guard, String how) throws Exception {
        switch (guard) {
        case "none" -> askBank(how);
        case "executor" -> workers.submit(() -> { askBank(how); return null; }).get();
        case "monitor" -> {
            synchronized (monitor) {
                askBank(how);
            }
        }
        case "slots" -> {
            slots.acquire();
            askBank(how);
            slots.release();
        }
        default -> {
            lock.lock();
            askBank(how);
            lock.unlock();
        }
        }
    }

    public static void main(String[] arguments) throws Exception {
        state = FileChannel.open(Path.of(arguments[0]), StandardOpenOption.READ, StandardOpenOption.WRITE)
                    .map(FileChannel.MapMode.READ_WRITE, 0, 16);
        state.order(ByteOrder.nativeOrder());
        workers = Executors.newFixedThreadPool(2);
        Runnable customer = () -> {
            try {
                for (;;) {
                    compute();
                    pay(arguments[1], arguments[2]);
                    count();
                }
            } catch (Exception stopped) {
                return;
            }
        };
        // Java 17 has neither method.
        if (arguments.length > 3 && arguments[3].equals("pertask"))
            perTask = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < 8; i++) {
            if (perTask != null)
                perTask.execute(customer);
            else if (arguments.length > 3)
                Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, customer);
            else
                new Thread(customer).start();
        }
        Thread.sleep(120_000);
        System.exit(0);
    }
}
