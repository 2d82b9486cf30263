import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** Java programs whose limits follow from how they are built. Usage: java Shapes SHAPE */
public class Shapes {
    static volatile long result;

    static final AtomicLong counter = new AtomicLong();
    static final LongAdder adder = new LongAdder();

    static long compute(long rounds) {
        long value = 1;
        for (long i = 0; i < rounds; i++)
            value = (value ^ value >>> 29) * 0x9e3779b97f4a7c15L;
        return value;
    }

    static void loadTable() {
        for (int i = 0; i < 2000; i++)
            result = compute(60000);
    }

    static synchronized void update() {
        result = compute(30000);
    }

    /** With the lock it runs for long enough to outweigh the JVM's own start, which is serial. */
    static void work(boolean locks) {
        for (int i = 0; i < (locks ? 1500 : 500); i++) {
            result = compute(30000);
            if (locks)
                update();
        }
    }

    static void count(boolean spreads) {
        for (int i = 0; i < 3000000; i++) {
            if (spreads)
                adder.add(compute(20 + i % 2));
            else
                counter.addAndGet(compute(20 + i % 2));
        }
    }

    public static void main(String[] words) throws InterruptedException {
        boolean locks = words[0].equals("lock");
        boolean spreads = words[0].equals("adder");
        boolean counts = spreads || words[0].equals("counter");
        Runnable job = counts ? () -> count(spreads) : () -> work(locks);
        if (words[0].equals("serial"))
            loadTable();
        Thread[] threads = new Thread[8];
        for (int i = 0; i < threads.length; i++)
            (threads[i] = new Thread(job)).start();
        for (Thread thread : threads)
            thread.join();
    }
}
