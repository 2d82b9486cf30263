/** Java programs whose limits follow from how they are built. Usage: java Shapes serial|lock */
public class Shapes {
    static volatile long result;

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

    static void work(boolean locks) {
        for (int i = 0; i < 500; i++) {
            result = compute(30000);
            if (locks)
                update();
        }
    }

    public static void main(String[] words) throws InterruptedException {
        boolean locks = words[0].equals("lock");
        if (!locks)
            loadTable();
        Thread[] threads = new Thread[8];
        for (int i = 0; i < threads.length; i++)
            (threads[i] = new Thread(() -> work(locks))).start();
        for (Thread thread : threads)
            thread.join();
    }
}
